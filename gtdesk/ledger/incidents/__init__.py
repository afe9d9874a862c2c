"""Why holdings deviate: each cause with the rows that it explains, and what it costs."""
