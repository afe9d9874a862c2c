"""The wizard that adds or edits a saved installation."""
