"""Calls of Keras's preprocessing layers, good and bad."""

import numpy as np
from support import failing

import tfops as tf

TEXTS = ["Up, down up!", "", "a word that is too long to lie in its slot é"]


def text_vectorization():
    def layer(**options):
        return tf.keras.layers.TextVectorization(vocabulary=["up", "down", "up down"], **options)

    layers = [
        layer(),
        layer(ngrams=2, ragged=True),
        layer(ngrams=2, output_mode="count", sparse=True),
        layer(split="character", output_sequence_length=3),
    ]
    layers[-1](TEXTS)  # Loads RE2 now, since it aborts if memory runs out while it is imported.
    return [
        *(lambda each=each: each(TEXTS) for each in layers),
        lambda: layers[0](TEXTS[0]),
        failing(ValueError, lambda: layers[0]([TEXTS])),
    ]


def feature_layers():
    layers, ids, numbers = tf.keras.layers, np.array([[1, 2], [0, 9]]), np.ones((2, 2))
    hashing, crossing = layers.Hashing(9, mask_value=0), layers.HashedCrossing(9, "one_hot")
    bins, scale = layers.Discretization([0, 2]), layers.Normalization(None, 1, 4)
    counts = layers.CategoryEncoding(3, "count")
    return [
        lambda: hashing(ids),
        lambda: crossing([TEXTS, [1, 2, 3]]),
        lambda: bins(numbers),
        lambda: scale(numbers),
        lambda: counts(ids, numbers),
        failing(tf.errors.InvalidArgumentError, lambda: counts(-ids)),
    ]


FAMILIES = [text_vectorization, feature_layers]
