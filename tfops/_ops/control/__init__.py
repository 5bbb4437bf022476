"""The ops that run functions, or pass tensors between threads and processes."""
