"""Calls of a loaded model, good and bad."""

from model_support import MODELS
from support import failing

import tfops as tf


def loaded_models():
    model = tf.saved_model.load(MODELS / "stateful_tables" / "model")
    signature = model.signatures["serving_default"]
    calls = [
        lambda: signature(user_id=["user_1"], movie_id=["movie_1"]),
        lambda: model.forget(["nobody"]),
        failing(ValueError, lambda: signature(user_id="a", movie_id=["b"])),
    ]
    calls[1]()  # It is translated at its first call.
    return calls


FAMILIES = [loaded_models]
