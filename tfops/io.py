"""Parsing, reading and writing records, with TensorFlow's names."""

from tfops._base.public import offer

offer(
    globals(),
    {
        "_storage.record_reader": "read_tfrecords",
        "_storage.record_writer": "TFRecordOptions TFRecordWriter",
        "_tensors.feature_specs": """
            FixedLenFeature FixedLenSequenceFeature RaggedFeature SparseFeature VarLenFeature
        """,
        "_tensors.parsing": "decode_csv decode_raw parse_example parse_single_example",
    },
)
