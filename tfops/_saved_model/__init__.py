"""Loads TensorFlow's SavedModels, by translating them into our own graphs."""
