"""Dtypes, shapes, errors and other leaves that every package may use."""
