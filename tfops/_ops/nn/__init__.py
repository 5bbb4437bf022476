"""The layers of saved neural networks. They run forward only, so a gradient is an error."""
