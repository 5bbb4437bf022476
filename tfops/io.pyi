# Written by tools/write_stubs.py from the module's table of names.

from tfops._tensors.feature_specs import FixedLenFeature as FixedLenFeature
from tfops._tensors.feature_specs import FixedLenSequenceFeature as FixedLenSequenceFeature
from tfops._tensors.feature_specs import RaggedFeature as RaggedFeature
from tfops._tensors.feature_specs import SparseFeature as SparseFeature
from tfops._storage.record_writer import TFRecordOptions as TFRecordOptions
from tfops._storage.record_writer import TFRecordWriter as TFRecordWriter
from tfops._tensors.feature_specs import VarLenFeature as VarLenFeature
from tfops._tensors.parsing import decode_csv as decode_csv
from tfops._tensors.parsing import decode_raw as decode_raw
from tfops._tensors.parsing import parse_example as parse_example
from tfops._tensors.parsing import parse_single_example as parse_single_example
from tfops._storage.record_reader import read_tfrecords as read_tfrecords

__all__ = [
    "FixedLenFeature",
    "FixedLenSequenceFeature",
    "RaggedFeature",
    "SparseFeature",
    "TFRecordOptions",
    "TFRecordWriter",
    "VarLenFeature",
    "decode_csv",
    "decode_raw",
    "parse_example",
    "parse_single_example",
    "read_tfrecords",
]
