"""The protobuf classes that build a tf.Example. csrc/records/examples.h parses the same layout."""

from tfops._base.messages import Field, message_classes

_CLASSES = message_classes(
    "tensorflow",
    {
        "BytesList": [Field("value", 1, "bytes", repeated=True)],
        "FloatList": [Field("value", 1, "float", repeated=True)],
        "Int64List": [Field("value", 1, "int64", repeated=True)],
        "Feature": [
            Field("bytes_list", 1, "BytesList", oneof="kind"),
            Field("float_list", 2, "FloatList", oneof="kind"),
            Field("int64_list", 3, "Int64List", oneof="kind"),
        ],
        "Features": [Field("feature", 1, "Feature", keyed_by="string")],
        "Example": [Field("features", 1, "Features")],
    },
    module="tfops.train",
)

BytesList = _CLASSES["BytesList"]
FloatList = _CLASSES["FloatList"]
Int64List = _CLASSES["Int64List"]
Feature = _CLASSES["Feature"]
Features = _CLASSES["Features"]
Example = _CLASSES["Example"]

BytesList.__doc__ = "The byte strings of a Feature, in `value`."
FloatList.__doc__ = "The float32 numbers of a Feature, in `value`."
Int64List.__doc__ = "The integers of a Feature, in `value`."
Feature.__doc__ = "One of `bytes_list`, `float_list` and `int64_list`."
Features.__doc__ = "A map from keys to Feature messages, in `feature`."
Example.__doc__ = "A record, with its `features`. `SerializeToString()` gives its bytes."
