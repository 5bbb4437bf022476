"""The declarations of the ops, a family to a file."""
