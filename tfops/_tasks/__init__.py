"""A process among others: its presence, and both sides of RemoteCall."""
