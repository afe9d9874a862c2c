"""Reads tables of text as people and spreadsheets save them, and guesses at nothing."""
