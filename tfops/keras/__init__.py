"""Keras's preprocessing layers, and a reader of the files that hold them."""

from tfops._base.public import offer

offer(globals(), {"": "layers", "keras._loading": "load_preprocessing"})
