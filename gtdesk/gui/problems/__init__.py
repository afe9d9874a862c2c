"""The Problems section, and what keeps its list current."""
