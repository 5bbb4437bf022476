"""Update rules for embedding tables. They give the numbers of torch's SGD, Adagrad and SparseAdam.

An optimizer is only its settings. The table keeps the state, beside each row.
"""

from tfops._base.public import publish
from tfops._embedding.optimizers import SGD, Adagrad, Adam, Optimizer

__all__ = ["SGD", "Adagrad", "Adam", "Optimizer"]

publish(globals())
