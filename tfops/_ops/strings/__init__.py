"""The ops on text."""
