"""Keras's layers that turn text and features into ids and vectors."""

from tfops._base.public import publish
from tfops.keras._categories import CategoryEncoding, HashedCrossing, Hashing
from tfops.keras._discretization import Discretization
from tfops.keras._normalization import Normalization
from tfops.keras._text_vectorization import TextVectorization
from tfops.lookup import IntegerLookup, StringLookup

__all__ = [
    "CategoryEncoding",
    "Discretization",
    "HashedCrossing",
    "Hashing",
    "IntegerLookup",
    "Normalization",
    "StringLookup",
    "TextVectorization",
]

publish(globals())
