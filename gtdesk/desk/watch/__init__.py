"""Watches installations for an administrator who is away: notices, a heartbeat and metrics."""
