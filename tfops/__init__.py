"""TensorFlow's lookup tables and sparse counting, small and fast, without TensorFlow."""
