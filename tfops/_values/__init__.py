"""Turns users' values into tensors."""
