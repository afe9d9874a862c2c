"""Commands on a whole store: open, import, copy, back up, restore, run its tasks."""
