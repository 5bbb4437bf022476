"""What every op stands on: declarations, conversion, and the context."""
