"""The ops on lookup tables and embedding tables."""
