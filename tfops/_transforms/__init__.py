"""Functions of functions: tracing, control flow and gradients."""
