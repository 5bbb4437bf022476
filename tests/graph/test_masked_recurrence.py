"""Keras's recurrent layers under a mask, whose loops most of the passes rewrite."""

import numpy as np
import pytest
from pass_support import assert_same_both_ways

import tfops

pytestmark = pytest.mark.tensorflow

# Padding at the end, at the start and in the middle, nothing else, and none.
IDS = np.int32(
    [[3, 1, 4, 0, 0], [0, 0, 5, 9, 2], [6, 0, 0, 5, 0], [0, 0, 0, 0, 0], [8, 9, 7, 9, 3]]
)
ALL = {"return_sequences": True, "return_state": True}
NETWORKS = {
    "lstm": lambda layers, x: layers.LSTM(6, **ALL)(x),
    "backward_gru": lambda layers, x: layers.GRU(6, go_backwards=True, **ALL)(x),
    "both_ways": lambda layers, x: layers.Bidirectional(layers.GRU(1, reset_after=False, **ALL))(x),
}


# Keras warns that a recurrent layer does not hand its mask on.
@pytest.mark.filterwarnings("ignore:.*does not support masking")
@pytest.mark.parametrize("network", NETWORKS)
def test_masked_layer_gives_tensorflows_answers_with_the_passes(tensorflow, tmp_path, network):
    keras = tensorflow.keras
    keras.utils.set_random_seed(1)
    ids = keras.Input((None,), dtype="int32", name="ids")
    words = keras.layers.Embedding(10, 4, "orthogonal", mask_zero=True)(ids)
    keras.Model(ids, NETWORKS[network](keras.layers, words)).export(tmp_path, verbose=False)
    theirs, ours = (
        lib.saved_model.load(tmp_path).signatures["serving_default"] for lib in (tensorflow, tfops)
    )
    for batch in (IDS, IDS[2:3], IDS[3:4], IDS[:, :1]):
        assert "_Chain" in assert_same_both_ways(ours, ids=tfops.constant(batch), tolerance=1e-6)
        found = ours(ids=batch)
        for key, expected in theirs(ids=tensorflow.constant(batch)).items():
            np.testing.assert_allclose(found[key].numpy(), expected, atol=1e-6, strict=True)
    # The mask did reach the layer: nothing but padding leaves the first state as it was.
    assert not any(each.numpy().any() for each in ours(ids=IDS[3:4]).values())
