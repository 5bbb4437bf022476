"""Reads TensorFlow's checkpoints. See docs/checkpoints.md."""
