"""The functions of `tf.train` that read checkpoints."""

import os
import pickle
import re
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
from checkpoint_writer import write
from support import peak_growth

import tfops

STORED = Path(__file__).parent / "stored"  # See make_stored.py.
EMBEDDING = [[0, 1], [2, 3], [4, 5], [6, 7], [8, 9]]


@pytest.fixture(params=["tfops", pytest.param("tensorflow", marks=pytest.mark.tensorflow)])
def either(request):
    return tfops if request.param == "tfops" else request.getfixturevalue("tensorflow")


@pytest.mark.parametrize("path", [STORED, str(STORED), str(STORED / "model-7"), STORED / "model-7"])
def test_variables_are_listed_from_a_folder_or_a_prefix(either, path):
    assert either.train.list_variables(path) == [
        ("embedding", [5, 2]),
        ("step", []),
        ("words", [2]),
    ]


def test_reader_describes_its_tensors(either):
    reader = either.train.load_checkpoint(STORED)
    assert reader.get_variable_to_shape_map() == {"embedding": [5, 2], "step": [], "words": [2]}
    dtypes = {"embedding": either.float32, "step": either.int64, "words": either.string}
    assert reader.get_variable_to_dtype_map() == dtypes
    assert list(map(reader.has_tensor, ["step", b"step", "step:0"])) == [True, True, False]
    assert reader.debug_string().endswith(b"step (DT_INT64) []\nwords (DT_STRING) [2]\n")


def test_debug_string_shows_a_partitioned_variable_whole():
    text = tfops.train.load_checkpoint(STORED).debug_string()
    assert text.startswith(b"embedding (DT_FLOAT) [5,2]\nstep")


def test_values_are_the_callers_own_arrays_or_scalars(either):
    reader = either.train.load_checkpoint(STORED)
    reader.get_tensor("embedding")[:] = 0
    embedding, step, words = map(reader.get_tensor, ["embedding", b"step", "words"])
    assert (embedding.tolist(), embedding.dtype) == (EMBEDDING, np.float32)
    assert (step, type(step)) == (7, np.int64)
    assert (words.tolist(), words.dtype) == ([b"ash", b""], object)


def test_load_variable_takes_the_name_of_a_tensor(either):
    assert either.train.load_variable(STORED, "embedding:0").tolist() == EMBEDDING


def test_missing_key_or_checkpoint_is_not_found(either):
    with pytest.raises(either.errors.NotFoundError, match="oak"):
        either.train.load_variable(STORED, "oak")
    with pytest.raises(either.errors.NotFoundError, match="model-8"):
        either.train.load_checkpoint(STORED / "model-8")


def test_key_must_be_text():
    with pytest.raises(TypeError, match="str or bytes, not 3"):
        tfops.train.load_checkpoint(STORED).get_tensor(3)


def test_reader_pickles_as_its_prefix():
    reader = tfops.train.load_checkpoint(STORED)
    assert reader.get_tensor("step") == pickle.loads(pickle.dumps(reader)).get_tensor("step") == 7


@pytest.mark.unsanitized("sanitizers hold on to memory")
@pytest.mark.unemulated("qemu's own memory counts too")
def test_array_is_not_a_second_copy(prefix):
    reader = tfops.train.load_checkpoint(write(prefix, {"v": np.ones(5_000_000)}))
    growth, array = peak_growth(lambda: reader.get_tensor("v"))
    assert growth < 1.2 * array.nbytes


@pytest.mark.parametrize(
    ("state", "name"),
    [
        ('model_checkpoint_path: "b"\nall_model_checkpoint_paths: "a"', "b"),
        ('model_checkpoint_path: "FOLDER/a"', "a"),
        ('model_checkpoint_path: "\\303\\251 [1]"', "é [1]"),
        ("# Edited.\nmodel_checkpoint_path: 'é ' '[1]' last_preserved_timestamp: 1.5", "é [1]"),
        ('model_checkpoint_path: "a"\nmodel_checkpoint_path: "b"', "b"),
        ('model_checkpoint_path: "gone"\nall_model_checkpoint_paths: "a"', None),
        ('model_checkpoint_path: "a"\nunknown: 1', None),
        ('model_checkpoint_path: "a', None),
    ],
)
def test_state_file_names_the_latest_checkpoint(either, tmp_path, state, name):
    if either is not tfops:  # It takes brackets for a pattern.
        state, name = state.replace("[1]", "1"), name and name.replace("[1]", "1")
    for each in ("a", "b", "é [1]", "é 1"):
        write(tmp_path / each, {})
    (tmp_path / "checkpoint").write_text(state.replace("FOLDER", str(tmp_path)), "utf-8")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert either.train.latest_checkpoint(tmp_path) == (name and str(tmp_path / name))
    assert either is not tfops or len(caught) == (name is None)


def test_state_file_may_have_another_name(either, tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    (tmp_path / "checkpoint").rename(tmp_path / "best")
    assert either.train.latest_checkpoint(tmp_path) is None
    assert either.train.latest_checkpoint(tmp_path, "best") == str(tmp_path / "model-7")
    assert either.train.latest_checkpoint(tmp_path / "absent") is None


def test_empty_state_file_is_an_error(either, tmp_path):
    (tmp_path / "checkpoint").touch()
    with pytest.raises(ValueError, match=re.escape(str(tmp_path))):
        either.train.latest_checkpoint(tmp_path)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (os.mkfifo, "a pipe"),
        (lambda path: path.write_bytes(b"\xff"), "malformed"),
        (lambda path: path.write_bytes(b'model_checkpoint_path: "\\0"'), "not there"),
        (lambda path: (path.touch(), os.truncate(path, 2**25)), "over 16777216 bytes"),
    ],
)
def test_unreadable_state_file_is_ignored_with_a_warning(tmp_path, make, cause):
    make(tmp_path / "checkpoint")
    with pytest.warns(UserWarning, match=cause):
        assert tfops.train.latest_checkpoint(tmp_path) is None


def test_folder_without_a_checkpoint_is_a_value_error(either, tmp_path):
    with pytest.raises(ValueError, match=re.escape(str(tmp_path))):
        either.train.load_checkpoint(tmp_path)


def test_folder_of_a_saved_model_gets_the_prefix_to_pass(tmp_path):
    (tmp_path / "variables").mkdir()
    prefix = write(tmp_path / "variables" / "variables", {})
    with pytest.raises(ValueError, match=f"no file 'checkpoint'.*such as '{re.escape(prefix)}'"):
        tfops.train.list_variables(tmp_path)


def test_folder_that_was_moved_from_under_its_state_file_is_explained(tmp_path):
    (tmp_path / "checkpoint").write_text(f'model_checkpoint_path: "{tmp_path}/old/ckpt-1"')
    prefix = write(tmp_path / "ckpt-1", {})
    with pytest.raises(ValueError, match=f"old/ckpt-1', which is not there.*{re.escape(prefix)}"):
        tfops.train.load_checkpoint(tmp_path)
