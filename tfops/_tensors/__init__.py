"""Array functions, variables, and ragged and sparse tensors."""
