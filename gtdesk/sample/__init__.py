"""The invented installation of `gtdesk demo`, and the stand-ins that its tasks talk to."""
