"""The backward walk of a tape, and the ops that only gradients need."""
