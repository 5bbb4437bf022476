"""Loading and running TensorFlow's SavedModels."""

from tfops._base.public import publish
from tfops._saved_model.loading import contains_saved_model, load
from tfops._saved_model.model import _unpickle_model  # noqa: F401
from tfops._saved_model.objects import LoadedObject, LoadedTable, _unpickle_object  # noqa: F401
from tfops._saved_model.saved_functions import SavedFunction
from tfops._saved_model.signatures import Signature, _unpickle_signature  # noqa: F401

DEFAULT_SERVING_SIGNATURE_DEF_KEY = "serving_default"
SERVING = "serve"

__all__ = [
    "DEFAULT_SERVING_SIGNATURE_DEF_KEY",
    "SERVING",
    "LoadedObject",
    "LoadedTable",
    "SavedFunction",
    "Signature",
    "contains_saved_model",
    "load",
]

publish(globals())
