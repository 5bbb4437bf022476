"""The classes that build a tf.Example."""

from tfops._base.public import offer

offer(
    globals(),
    {"_storage.example_messages": "BytesList Example Feature Features FloatList Int64List"},
)
