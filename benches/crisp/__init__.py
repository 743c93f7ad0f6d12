"""Random crisp bases and tables, and the same rules for other engines."""
