"""Whole models give the answers that TensorFlow recorded."""

import os
import runpy
from pathlib import Path

import numpy as np
import pytest
from model_support import MODELS, cases_of, replay
from support import ROOT

import tfops

OTHERS = os.environ.get("TFOPS_TEST_MODELS")
OTHER_MODELS = sorted(Path(OTHERS).glob("*/model")) if OTHERS else []
TYPICAL = [
    "dcn_ranking",
    "example_ranking",
    "feature_space",
    "stateful_tables",
    "tabular_preprocessing",
    "text_attention",
    "text_bilstm",
    "text_character_gru",
    "text_conv1d",
    "text_embedding_pooling",
    "text_tfidf_ngrams",
    "tf1_wide_and_deep",
    "two_tower_retrieval",
    "vocabulary_transform",
]


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("folder", sorted(MODELS.iterdir()), ids=lambda folder: folder.name)
def test_stored_model_gives_its_answers(tf, folder, mmap):
    replay(tf.saved_model.load(folder / "model", mmap=mmap), cases_of(folder))


@pytest.fixture(scope="module")
def builder(tensorflow):
    return runpy.run_path(str(ROOT / "tests" / "saved_model" / "make_saved_models.py"))


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", TYPICAL)
def test_typical_model_gives_tensorflows_answers(builder, name, tmp_path):
    builder["make_model"](name, tmp_path)
    replay(tfops.saved_model.load(tmp_path / "model"), cases_of(tmp_path))


def sample(spec):
    shape = [3 if length is None else length for length in spec.shape.dims or ()]
    return np.full(shape, "", object) if spec.dtype is tfops.string else np.zeros(shape, int)


@pytest.mark.parametrize("folder", OTHER_MODELS, ids=lambda folder: folder.parent.name)
def test_other_peoples_model_runs(folder):
    model = tfops.saved_model.load(folder)
    if (folder.parent / "cases.json").exists():
        replay(model, cases_of(folder.parent))
        return
    # TensorFlow cannot run it, so only the form of its answers is known.
    for signature in model.signatures.values():
        inputs = {
            key: sample(spec) for key, spec in signature.structured_input_signature[1].items()
        }
        for key in [key for key in inputs if key.endswith("_indices")]:
            inputs[key][:, 0] = range(3)
            inputs[key.replace("_indices", "_dense_shape")][:] = [3, 1]
        outputs = signature(**inputs)
        assert outputs
        for key, spec in signature.structured_outputs.items():
            assert outputs[key].dtype is spec.dtype
            assert outputs[key].shape.is_compatible_with(spec.shape)
