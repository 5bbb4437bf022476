"""The classes that build a tf.Example, and the functions that read checkpoints."""

from tfops._base.public import offer

offer(
    globals(),
    {
        "_checkpoint.folders": "latest_checkpoint",
        "_checkpoint.functions": "CheckpointReader list_variables load_checkpoint load_variable",
        "_storage.example_messages": "BytesList Example Feature Features FloatList Int64List",
    },
)
