"""Tables as objects: TensorFlow's classes, Keras's numbering, and files."""

from tfops import optimizers  # noqa: F401  A loaded table's optimizer bears that module's name.
from tfops._base.public import publish
from tfops._embedding.frozen import FrozenEmbeddingTable
from tfops._embedding.table import EmbeddingTable
from tfops._storage.storable import load
from tfops.lookup import experimental
from tfops.lookup._index_lookup import IntegerLookup, StringLookup
from tfops.lookup._initializers import KeyValueTensorInitializer, TextFileIndex, TextFileInitializer
from tfops.lookup._static import StaticHashTable, StaticVocabularyTable

__all__ = [
    "EmbeddingTable",
    "FrozenEmbeddingTable",
    "IntegerLookup",
    "KeyValueTensorInitializer",
    "StaticHashTable",
    "StaticVocabularyTable",
    "StringLookup",
    "TextFileIndex",
    "TextFileInitializer",
    "experimental",
    "load",
]

publish(globals())
