"""The ops on ragged and sparse tensors, counting among them."""
