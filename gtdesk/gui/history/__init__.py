"""The History section."""
