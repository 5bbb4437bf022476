"""The table file."""
