"""The Context, the registry of ops, and the kinds of argument."""
