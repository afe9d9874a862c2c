"""The history of what people changed: its entries, their wording, and taking one back."""
