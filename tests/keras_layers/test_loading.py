"""load_preprocessing, on files that are put together here and on files that Keras writes."""

import io
import json
import os
import sys
import zipfile

import numpy as np
import pytest
from stored_layers import SAMPLES
from support import assert_tensor

import tfops
from tfops import errors
from tfops.keras import layers, load_preprocessing

h5py = pytest.importorskip("h5py")
TEXT, STRINGS = "layers/text_vectorization", "layers/string_lookup"


def described(class_name, module="keras.layers", beside=(), **config):
    return {"module": module, "class_name": class_name, "config": config, **dict(beside)}


def model_of(*parts, name="model"):
    return described("Sequential", "keras", name=name, layers=list(parts))


def members_of(model, folders):
    """`folders` gives what each has: a `name`, a `vocabulary`, and variables."""
    members, weights = {"config.json": json.dumps(model)}, io.BytesIO()
    with h5py.File(weights, "w") as file:
        for folder, contents in folders.items():
            group = file.create_group(f"{folder}/vars")
            for key, value in contents.items():
                if key == "vocabulary":
                    members[f"assets/{folder}/vocabulary.txt"] = value
                elif key == "name":
                    group.attrs[key] = value
                elif callable(value):
                    value(group, key)
                else:
                    group[key] = value
    return {**members, "model.weights.h5": weights.getvalue()}


@pytest.fixture
def write(tmp_path):
    def write_members(members, compression=zipfile.ZIP_STORED):
        with zipfile.ZipFile(tmp_path / "model.keras", "w", compression) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return tmp_path / "model.keras"

    return write_members


def text_members(vocabulary, size, weights=None, **config):
    layer = described("TextVectorization", name="text", vocabulary_size=size, **config)
    state = {"vocabulary": vocabulary, **({} if weights is None else {"idf_weights": weights})}
    return members_of(model_of(layer), {TEXT: state})


def weighted_members(weights=(0.5, 1, 2)):
    return text_members("[UNK]\nrye\noat", 3, weights, output_mode="tf_idf")


def test_layers_come_by_name_in_order_with_their_state(write):
    built = {"build_config": {"input_shape": [None, 2]}}
    inner = model_of(
        described("StringLookup", name="colour", vocabulary_size=2),
        described("Normalization", beside=built, name="scale", invert=True),
        name="inner",
    )
    model = model_of(
        described("StringLookup", name="size", vocabulary_size=2),
        described("Dense", name="dense"),
        described("Hashing", "a_package", name="namesake"),
        inner,
        described("StringLookup", name="colour", vocabulary_size=2),
        described("IntegerLookup", name="age", vocabulary_size=3),
    )
    folders = {
        STRINGS: {"vocabulary": "[UNK]\nlarge"},
        f"{STRINGS}_1": {"vocabulary": "[UNK]\nouter"},
        f"layers/sequential/{STRINGS}": {"vocabulary": "[UNK]\nred"},
        "layers/sequential/layers/normalization": {"0": [1.0, 2], "1": [4.0, 9], "2": 0},
        "layers/integer_lookup": {"vocabulary": "-1\n40\n-7"},
    }
    found = load_preprocessing(write(members_of(model, folders)))
    assert list(found) == ["size", "colour", "scale", "colour_1", "age"]
    tokens = [found[name].get_vocabulary(False) for name in ("size", "colour", "colour_1", "age")]
    assert tokens == [["large"], ["red"], ["outer"], [40, -7]]
    assert_tensor(found["scale"]([[1, 1]]), [[3, 5]])


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "tokens",
    [
        ["a\x1cb", "c\u2028d", "\x85", "\x0c", " e ", "\ufeff", "\0"],
        ["a\r", "\r", "b\rc"],
        ["a", "\n", " ", "\r"],
        ["a", "\n"],
        ["\n", "a \n", "\n a", "\n \n", "   "],
        ["word", "\n", "other"],
    ],
    ids=repr,
)
def test_any_tokens_come_back_from_any_system(write, tokens, end):
    text = "\n".join(["", "[UNK]", *tokens]).replace("\n", end)
    layer = load_preprocessing(write(text_members(text, len(tokens) + 2)))["text"]
    assert layer.get_vocabulary(False) == tokens


@pytest.mark.parametrize("text", ["\n[UNK]\nrye\n", "\ufeff\r\n[UNK]\r\nrye\r\n\r\n\r\n"])
def test_vocabulary_that_an_editor_saved(write, text):
    assert_tensor(load_preprocessing(write(text_members(text, 3)))["text"]("rye"), [2])


def test_empty_token_at_the_end_is_kept(write):
    model = model_of(described("StringLookup", name="s", vocabulary_size=3))
    path = write(members_of(model, {STRINGS: {"vocabulary": "[UNK]\na\n"}}))
    assert_tensor(load_preprocessing(path)["s"](["", "a"]), [2, 1])


def test_other_encoding_must_be_named(write):
    path = write(text_members("\r\n[UNK]\r\ncafé".encode("cp1252"), 3))
    with pytest.raises(ValueError, match=r"not utf-8.*`encoding`"):
        load_preprocessing(path)
    assert_tensor(load_preprocessing(path, encoding="cp1252")["text"]("café"), [2])


def test_tokens_return_to_the_layer_s_own_encoding(write):
    layer = load_preprocessing(write(text_members("\n[UNK]\ncafé", 3, encoding="latin-1")))["text"]
    assert_tensor(layer(b"caf\xe9"), [2])
    assert layer.get_vocabulary(False) == ["café"]


def test_compressed_file_folder_and_backslashes(write, tmp_path):
    members = weighted_members()
    with zipfile.ZipFile(write(members)) as archive:
        archive.extractall(tmp_path / "folder")
    found = [load_preprocessing(tmp_path / "folder")]
    found.append(load_preprocessing(write(members, zipfile.ZIP_DEFLATED)))
    state = {"vocabulary": "[UNK]\nrye\noat", "idf_weights": [0.5, 1, 2]}
    members = members_of(json.loads(members["config.json"]), {TEXT.replace("/", "\\"): state})
    found.append(load_preprocessing(write(members)))
    for each in found:
        assert_tensor(each["text"](["oat oat corn"]), [[0.5, 0, 4]], "float32")


def test_layer_that_was_saved_before_it_adapted_says_so(write):
    with pytest.raises(errors.FailedPreconditionError, match="no vocabulary"):
        load_preprocessing(write(text_members("\n[UNK]", 2)))["text"]("rye")


class Suffix:
    def __init__(self, suffix):
        self.suffix = suffix

    def __call__(self, texts):
        return tfops.strings.regex_replace(texts, "y", "y" + self.suffix)


@pytest.mark.parametrize(
    ("function", "key", "given"),
    [
        ({"module": "os", "class_name": "function", "config": "abort"}, "abort", Suffix("e")),
        ({"class_name": "function", "config": "mine>clean"}, "clean", Suffix("e")),
        ({"class_name": "__lambda__", "config": {"value": "?"}}, "text.standardize", Suffix("e")),
        (described("Suffix", "this", suffix="e"), "Suffix", Suffix),
    ],
)
def test_function_comes_only_from_custom_objects(write, function, key, given):
    path = write(text_members("\n[UNK]\nrye", 3, standardize=function))
    with pytest.raises(ValueError, match=f"`standardize` of the layer 'text'.*'{key}'"):
        load_preprocessing(path)
    assert "this" not in sys.modules
    assert_tensor(load_preprocessing(path, {key: given})["text"]("ry"), [2])


def test_subclass_is_loaded_if_it_is_given(write):
    class MyLookup(layers.StringLookup):
        pass

    model = model_of(described("MyLookup", None, name="mine"))
    path = write(members_of(model, {"layers/my_lookup": {"vocabulary": "[UNK]\na"}}))
    assert_tensor(load_preprocessing(path, {"MyLookup": MyLookup})["mine"]("a"), 1)
    with pytest.warns(UserWarning, match="my_lookup/vocabulary.txt"):
        assert load_preprocessing(path) == {}


def external(group, key):
    group.create_dataset(key, (3,), "f4", external=[("weights.bin", 0, 12)])


FAULTS = {
    "has no config.json": lambda: {"other": ""},
    "config.json: Expecting": lambda: {"config.json": "{"},
    "does not describe a model": lambda: {"config.json": "[]"},
    "config.json: .* while decoding a JSON array": lambda: {"config.json": "[" * 10**5},
    "has no name": lambda: members_of(model_of(described("Hashing")), {}),
    "has no model.weights.h5": lambda: {"config.json": weighted_members()["config.json"]},
    "model.weights.h5: Unable": lambda: {**weighted_members(), "model.weights.h5": "junk" * 999},
    "has no argument `novel`": lambda: text_members("\n[UNK]\na", 3, novel=1),
    "`ngrams` must be from 1": lambda: text_members("\n[UNK]\na", 3, ngrams=10**15),
    "3 lines, but the layer has 9 ids": lambda: text_members("\n[UNK]\na", 9),
    "line break": lambda: text_members("\n[UNK]\nan\nold\nelm", 4),
    "does not start with": lambda: text_members("[UNK]\na\nb", 3),
    "repeats": lambda: text_members("\n[UNK]\na\na", 4),
    "`max_tokens` is 3": lambda: text_members("\n[UNK]\na\nb", 4, max_tokens=3),
    "not in the archive": lambda: members_of(
        model_of(described("StringLookup", name="s", vocabulary=__file__)), {}
    ),
    "could be its own": lambda: members_of(model_of(described("StringLookup", name="s")), {}),
    r"shape \(2,\), not \(3,\)": lambda: weighted_members([1.0, 2]),
    r"not \(1099511627776,\)": lambda: text_members(
        "[UNK]\na", 2, [1, 2], output_mode="tf_idf", pad_to_max_tokens=True, max_tokens=2**40
    ),
    "not a plain array": lambda: weighted_members(external),
    "plain array of numbers": lambda: weighted_members([b"a", b"b", b"c"]),
    "has no layers/text_vectorization/vars/idf_weights": lambda: weighted_members(
        h5py.ExternalLink("other.h5", "/weights")
    ),
}


@pytest.mark.parametrize("message", FAULTS)
def test_odd_file_is_refused_with_the_cause(write, message):
    with pytest.raises(errors.DataLossError, match=f"model.keras.*{message}"):
        load_preprocessing(write(FAULTS[message]()))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a zip"),
        (b"PK\3\4", "cut short"),
        (b"\x89HDF\r\n", "older HDF5 format"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
    ],
)
def test_file_of_another_kind_is_named(tmp_path, content, message):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(errors.DataLossError, match=message):
        load_preprocessing(tmp_path / "file")


def test_what_is_no_file_is_refused(tmp_path):
    with pytest.raises(errors.NotFoundError, match="absent"):
        load_preprocessing(tmp_path / "absent")
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(errors.DataLossError, match="regular file"):
        load_preprocessing(tmp_path / "pipe")


def test_oversized_parts_are_refused_unread(write):
    path = write(weighted_members(lambda group, key: group.create_dataset(key, (2**40,), "f4")))
    with pytest.raises(errors.ResourceExhaustedError, match=r"idf_weights.*over the limit"):
        load_preprocessing(path)
    content = bytearray(path.read_bytes())
    size_at = content.index(b"PK\1\2") + 24
    content[size_at : size_at + 4] = (2**31).to_bytes(4, "little")
    path.write_bytes(content)
    with pytest.raises(errors.ResourceExhaustedError, match=r"config.json.*over the limit"):
        load_preprocessing(path)


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_cut_or_changed_file_never_gives_other_results(write, compression):
    path = write(weighted_members(), compression)
    content, refusals = path.read_bytes(), 0
    places = sorted({*range(0, len(content), len(content) // 40), *range(-260, 0, 2)})
    for place in places:
        changed = bytearray(content)
        changed[place] ^= 0x81
        for damaged in (content[:place], changed):
            path.write_bytes(damaged)
            try:
                assert_tensor(load_preprocessing(path)["text"]("rye oat"), [0, 1, 2])
            except (errors.DataLossError, errors.ResourceExhaustedError):
                refusals += 1
    assert refusals > len(places)


def test_missing_h5py_names_the_extra(write, monkeypatch):
    path = write(weighted_members())
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ImportError, match=r"tfops\[keras\]"):
        load_preprocessing(path)


def assert_equal_layers(found, expected, inputs):
    assert list(found) == [layer.name for layer in expected]
    for layer, value in zip(expected, inputs, strict=True):
        np.testing.assert_array_equal(found[layer.name](value), layer(value), strict=True)
        assert found[layer.name].get_config() == layer.get_config()


@pytest.mark.tensorflow
def test_every_layer_comes_from_a_file_of_keras(tensorflow, tmp_path):
    keras = tensorflow.keras

    def placeholder(array):
        return keras.Input(
            array.shape[1:], dtype="string" if array.dtype.kind == "U" else array.dtype
        )

    made = {name: sample.make(tensorflow, name=name) for name, sample in SAMPLES.items()}
    inputs = {k: keras.tree.map_structure(placeholder, v.inputs) for k, v in SAMPLES.items()}
    outputs = [made[name](inputs[name]) for name in SAMPLES]
    model = keras.Model(keras.tree.flatten(inputs), outputs)
    model.save(tmp_path / "model.keras")
    expected = [layer for layer in model.layers if layer.name in SAMPLES]
    values = [SAMPLES[layer.name].inputs for layer in expected]
    assert_equal_layers(load_preprocessing(tmp_path / "model.keras"), expected, values)


@pytest.mark.tensorflow
def test_nested_shared_and_custom_models_of_keras(tensorflow, tmp_path):
    keras = tensorflow.keras

    class Holder(keras.Layer):
        def __init__(self, lookup):
            super().__init__()
            self.kept_elsewhere = lookup

        def call(self, inputs):
            return self.kept_elsewhere(inputs)

        def get_config(self):
            return {"lookup": self.kept_elsewhere}

    def lookup(name, token):
        layer = keras.layers.StringLookup(name=name)
        layer.adapt([token])
        return layer

    shared, text = lookup("shared", "a"), keras.Input((1,), dtype="string")
    parts = [keras.Sequential([shared], name="one"), keras.Sequential([shared], name="two")]
    parts += [keras.Sequential([lookup("shared", "b")], name="three"), Holder(lookup("held", "c"))]
    parts.append(keras.layers.Pipeline([lookup("piped", "d")]))
    keras.Model(text, [part(text) for part in parts]).save(tmp_path / "model.keras")
    found = load_preprocessing(tmp_path / "model.keras")
    assert [(name, *layer.get_vocabulary(False)) for name, layer in found.items()] == [
        *[("shared", "a"), ("three/shared", "b"), ("held", "c"), ("piped", "d")]
    ]


@pytest.mark.tensorflow
def test_feature_space_of_keras(tensorflow, tmp_path):
    data = {"age": np.float32([20, 30, 70]), "town": np.array(["a", "b", "b"]), "n": np.arange(3)}
    kinds = {"age": "float_normalized", "town": "string_categorical", "n": "integer_categorical"}
    space = tensorflow.keras.utils.FeatureSpace(kinds, crosses=[("town", "n")])
    space.adapt(tensorflow.data.Dataset.from_tensor_slices(data))
    space.save(tmp_path / "space.keras")
    expected = [*space.preprocessors.values(), *space.crossers.values()]
    inputs = [*(each[:, None] for each in data.values()), (data["n"], data["n"])]
    assert_equal_layers(load_preprocessing(tmp_path / "space.keras"), expected, inputs)


@pytest.mark.tensorflow
def test_odd_tokens_and_a_function_in_a_file_of_keras(tensorflow, tmp_path):
    def tidy(texts):
        return texts

    keras, texts = tensorflow.keras, np.array(["a\nb\r\n\u2028 é\x1c", "a"])
    layer = keras.layers.TextVectorization(None, tidy, "character", 2, "tf_idf", name="text")
    layer.adapt(texts)
    keras.Sequential([keras.Input((), dtype="string"), layer]).save(tmp_path / "model.keras")
    with pytest.raises(ValueError, match="the function 'tidy'"):
        load_preprocessing(tmp_path / "model.keras")
    found = load_preprocessing(tmp_path / "model.keras", {"tidy": tidy})
    assert_equal_layers(found, [layer], [texts])
