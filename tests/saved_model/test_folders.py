"""What `load` says of a folder that is not a whole model, and which files a model may read."""

import os
import shutil

import pytest
from model_support import MODELS, const, meta_graph, node, placeholder, write_model

import tfops as tf
from tfops import errors

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n"
FILES = ["saved_model.pb", "variables/variables.index", "variables/variables.data-00000-of-00001"]


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(MODELS / "vocabulary_transform" / "model", tmp_path / "a [model] *")


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("share", [0, 0.01, 0.5])
def test_cut_file_is_data_loss(folder, name, share):
    shutil.rmtree(folder)
    path = shutil.copytree(MODELS / "text_embedding_pooling" / "model", folder) / name
    os.truncate(path, int(share * path.stat().st_size))
    with pytest.raises(errors.DataLossError, match=path.name):
        tf.saved_model.load(folder)


def test_changed_weight_is_data_loss(tmp_path):
    path = shutil.copytree(MODELS / "example_ranking" / "model", tmp_path / "model") / FILES[2]
    data = path.read_bytes()
    path.write_bytes(bytes([data[0] ^ 1]) + data[1:])
    with pytest.raises(errors.DataLossError, match="checksum"):
        tf.saved_model.load(tmp_path / "model")


@pytest.mark.parametrize("pattern", ["saved_model.pb", "assets/*"])
def test_git_lfs_pointer_is_data_loss(folder, pattern):
    (path,) = folder.glob(pattern)
    path.write_bytes(POINTER)
    with pytest.raises(errors.DataLossError, match=f"{path.name}.*git lfs pull"):
        tf.saved_model.load(folder)


@pytest.mark.parametrize("pattern", ["saved_model.pb", "assets/*"])
def test_pipe_is_not_waited_for(folder, pattern):
    (path,) = folder.glob(pattern)
    path.unlink()
    os.mkfifo(path)
    with pytest.raises(errors.FailedPreconditionError, match="pipe"):
        tf.saved_model.load(folder)


def test_missing_weights_ask_for_a_new_copy(tmp_path):
    shutil.copy(MODELS / "example_ranking" / "model" / FILES[0], tmp_path)
    with pytest.raises(errors.NotFoundError, match=r"variables\.index.*Copy the model again"):
        tf.saved_model.load(tmp_path)


@pytest.mark.parametrize("argument", ["tags", "signatures"])
@pytest.mark.parametrize("value", [5, b"serve", [["serve"]]])
def test_names_must_be_strings(folder, argument, value):
    with pytest.raises(TypeError, match=f"`{argument}` must be a name"):
        tf.saved_model.load(folder, **{argument: value})


def test_remote_model_must_be_copied_first():
    with pytest.raises(FileNotFoundError, match="local folder"):
        tf.saved_model.load("gs://bucket/model")


def test_fingerprint_is_not_checked(folder):
    (folder / "fingerprint.pb").write_bytes(b"\xff")
    assert list(tf.saved_model.load(folder).signatures) == ["serving_default"]


@pytest.mark.parametrize(
    ("files", "given", "message"),
    [
        ([], "absent", "absent.* does not exist"),
        (["a.keras"], "a.keras", r"a\.keras.* Keras model.*model\.export"),
        (["a.h5"], "a.h5", r"a\.h5.* HDF5.*model\.export"),
        (["9/saved_model.pb", "10/saved_model.pb"], "", "numbered versions.*/10'"),
        (["export/saved_model.pb"], "", "no saved_model.pb. Try .*/export'"),
        (["saved_model.pb"], "saved_model.pb", "give the folder"),
        (["saved_model.pbtxt"], "", "text form"),
    ],
)
def test_other_path_gets_advice(tmp_path, files, given, message):
    for name in files:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    with pytest.raises(OSError, match=message):
        tf.saved_model.load(tmp_path / given)


def test_tags_choose_a_graph(tmp_path):
    def giving(value, *tags):
        return meta_graph([const("y", value)], {"get": ([], ["y"])}, tags=tags)

    write_model(tmp_path, giving(1.0, "train"), giving(2.0, "serve", "gpu"), giving(3.0, "serve"))
    for tags, expected in ((None, 3), ("train", 1), (["gpu", "serve"], 2)):
        assert float(tf.saved_model.load(tmp_path, tags).signatures["get"]()["y"]) == expected
    with pytest.raises(ValueError, match=r"\['eval'\].*\['train'\]"):
        tf.saved_model.load(tmp_path, ["eval"])


def write_reader(folder, filename, *, init="init", **parts):
    """A model that gives the line on which a word stands in a file, by the V1 table ops."""
    lookup = node("y", "LookupTableFind", "table", "x", "absent", *([] if init else ["^init"]))
    nodes = [
        filename,
        placeholder("x", tf.string),
        node("table", "HashTable", key_dtype=tf.string, value_dtype=tf.int64),
        node("init", "InitializeTableFromTextFile", "table", "file", key_index=-2, value_index=-1),
        const("absent", -1, dtype=tf.int64),
        lookup,
    ]
    write_model(folder, meta_graph(nodes, init=init, **parts))
    (folder / "assets").mkdir()
    (folder / "assets" / "words").write_text("ash\nelm\n")
    (folder.parent / "secret").write_text("elm\n")
    return folder


@pytest.mark.parametrize("init", ["init", None])
def test_asset_takes_the_place_of_a_stale_path(tmp_path, init):
    stale = const("file", str(tmp_path / "secret"))
    folder = write_reader(tmp_path / "model", stale, init=init, assets=[("file:0", "words")])
    (tmp_path / "link").symlink_to(folder)
    model = tf.saved_model.load(tmp_path / "link")
    shutil.rmtree(folder)
    assert model.signatures["serving_default"](["elm"])["y"].numpy().tolist() == [1]


@pytest.mark.parametrize("name", ["../../secret", "{}/secret", "link", "a\0b"])
def test_asset_outside_the_folder_is_refused(tmp_path, name):
    assets = [("file:0", name.format(tmp_path))]
    folder = write_reader(tmp_path / "model", const("file", ""), assets=assets)
    (folder / "assets" / "link").symlink_to(tmp_path / "secret")
    with pytest.raises(errors.InvalidArgumentError, match="outside its folder"):
        tf.saved_model.load(folder)


@pytest.mark.parametrize("init", ["init", None])
def test_constant_path_outside_the_folder_is_refused(tmp_path, init):
    folder = write_reader(tmp_path / "model", const("file", str(tmp_path / "secret")), init=init)
    with pytest.raises(errors.InvalidArgumentError, match=r"secret.* outside its folder"):
        tf.saved_model.load(folder)


def test_caller_cannot_choose_the_file(tmp_path):
    signatures = {"read": (["file", "x"], ["y"])}
    filename = placeholder("file", tf.string, ())
    folder = write_reader(tmp_path / "model", filename, init=None, signatures=signatures)
    with pytest.raises(errors.InvalidArgumentError, match="names it has at loading"):
        tf.saved_model.load(folder)
