"""Loading and running TensorFlow's SavedModels."""

from tfops._base.public import publish
from tfops._saved_model.loading import contains_saved_model, load

# Pickles look for these names here.
from tfops._saved_model.model import _unpickle_model  # noqa: F401
from tfops._saved_model.objects import _unpickle_object  # noqa: F401
from tfops._saved_model.saved_functions import SavedFunction as _SavedFunction
from tfops._saved_model.signatures import _unpickle_signature  # noqa: F401

DEFAULT_SERVING_SIGNATURE_DEF_KEY = "serving_default"
SERVING = "serve"

__all__ = ["DEFAULT_SERVING_SIGNATURE_DEF_KEY", "SERVING", "contains_saved_model", "load"]


def __getattr__(name: str) -> object:
    if name == "SavedFunction":  # For pickles too. Only `load` can make one.
        return _SavedFunction
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


publish(globals())
