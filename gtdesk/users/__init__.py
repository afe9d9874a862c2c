"""Clients' users and their roles."""
