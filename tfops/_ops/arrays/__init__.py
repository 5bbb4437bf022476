"""The ops on dense tensors, and on variables."""
