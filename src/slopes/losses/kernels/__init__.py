"""A family's terms, compiled."""
