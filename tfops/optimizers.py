"""Update rules for embedding tables.

They give the numbers of torch's SGD, Adagrad and SparseAdam, of FBGEMM's row-wise Adagrad and of
Keras's Ftrl. An optimizer is only its settings. The table keeps the state, beside each row.
"""

from tfops._base.public import publish
from tfops._embedding.optimizers import SGD, Adagrad, Adam, Ftrl, Optimizer, RowwiseAdagrad

__all__ = ["SGD", "Adagrad", "Adam", "Ftrl", "Optimizer", "RowwiseAdagrad"]

publish(globals())
