"""Reminds clients of held instruments that are no longer traded, and of missing payments."""
