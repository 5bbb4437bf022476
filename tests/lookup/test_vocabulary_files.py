"""StringLookup and IntegerLookup, given the path of a vocabulary."""

import copy

import pytest
from support import assert_tensor

import tfops
from tfops.lookup import IntegerLookup, StringLookup


@pytest.fixture
def file_of(tmp_path):
    def write(content):
        path = tmp_path / f"{tmp_path.name}.txt"
        path.write_bytes(content)
        return str(path)

    return write


def test_inverted_lookup_takes_repeated_names(lib, file_of):
    layers = lib.lookup if lib is tfops else lib.keras.layers
    names = layers.StringLookup(
        vocabulary=file_of(b"seal\nbat\notter\nbat\n"), invert=True, num_oov_indices=0
    )
    assert_tensor(names([1, 3, 2, 4]), [b"bat", b"bat", b"otter", b"[UNK]"])
    assert names.vocabulary_size() == 4


def test_repeated_names_are_listed_and_stored(file_of):
    names = StringLookup(vocabulary=file_of(b"seal\nbat\notter\nbat\n"), invert=True)
    assert copy.copy(names).get_vocabulary() == ["[UNK]", "seal", "bat", "otter", "bat"]
    assert_tensor(IntegerLookup(vocabulary=file_of(b"7\n7\n"), invert=True)([1, 2]), [7, 7])


def test_repeated_token_has_no_one_id(file_of):
    with pytest.raises(
        tfops.errors.FailedPreconditionError, match=r"StringLookup: .*'bat' .* line 4 and line 5"
    ):
        StringLookup(vocabulary=file_of(b"\n[UNK]\nseal\nbat\nbat\n"), mask_token="")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "content", [b"\n[UNK]\nreed\nmoss", b"\xef\xbb\xbf\r\n[UNK]\r\nreed\r\nmoss\r\n"]
)
def test_file_may_start_with_an_empty_mask_and_the_unknown_token(file_of, content):
    lookup = StringLookup(vocabulary=file_of(content), mask_token="")
    assert_tensor(lookup(["moss", "", "fern", "reed"]), [3, 0, 1, 2])
    assert lookup.get_vocabulary() == ["", "[UNK]", "reed", "moss"]
    inverse = StringLookup(vocabulary=file_of(content), mask_token="", invert=True)
    assert_tensor(inverse([3, 0]), [b"moss", b""])


def test_file_may_start_with_several_unknown_tokens(file_of):
    assert_tensor(IntegerLookup(vocabulary=file_of(b"-1\n-1\n10"), num_oov_indices=2)([10]), [2])
    weighted = StringLookup(
        vocabulary=file_of(b"[UNK]\n[UNK]\nreed"),
        num_oov_indices=2,
        output_mode="tf_idf",
        idf_weights=[1, 1, 5],
    )
    assert_tensor(weighted(["reed"]), [0, 0, 5])


def test_empty_line_that_is_not_the_mask_is_refused(file_of):
    with pytest.raises(tfops.errors.InvalidArgumentError, match=r"StringLookup: line 1 .* empty"):
        StringLookup(vocabulary=file_of(b"\n[UNK]\nreed"))


@pytest.mark.filterwarnings("ignore:.* starts with the special tokens")
def test_special_lines_that_keras_reads_as_tokens_stay_tokens(lib, file_of):
    layers = lib.lookup if lib is tfops else lib.keras.layers
    assert_tensor(layers.StringLookup(vocabulary=file_of(b"[UNK]\nreed"))(["reed"]), [2])


def test_special_lines_that_stay_tokens_get_a_warning(file_of):
    with pytest.warns(UserWarning, match="starts with the special tokens.*as a list"):
        StringLookup(vocabulary=file_of(b"[UNK]\nreed"))


@pytest.mark.tensorflow
@pytest.mark.parametrize("options", [{"mask_token": ""}, {"num_oov_indices": 2}], ids=str)
def test_file_that_keras_saves_gives_its_ids(tensorflow, tmp_path, options):
    layer = tensorflow.keras.layers.StringLookup(**options)
    layer.adapt(["reed", "moss", "reed"])
    layer.save_assets(str(tmp_path))
    tokens = ["moss", "", "fern", "reed"]
    lookup = StringLookup(vocabulary=tmp_path / "vocabulary.txt", **options)
    assert_tensor(lookup(tokens), layer(tokens).numpy())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig", "UTF8"])
def test_file_is_decoded_with_the_encoding(file_of, encoding):
    path = file_of("ash\r\ncafé\r\n".encode(encoding))
    lookup = StringLookup(vocabulary=path, encoding=encoding)
    for each in (lookup, copy.copy(lookup)):
        assert_tensor(each(["café", "ash"]), [2, 1])
        assert each.get_vocabulary() == ["[UNK]", "ash", "café"]


def test_file_in_another_encoding_is_refused_or_warned_of(file_of):
    path = file_of("ash\ncafé\n".encode("cp1252"))
    with pytest.raises(tfops.errors.InvalidArgumentError, match=r"StringLookup: .* 'ascii'.*0xe9"):
        StringLookup(vocabulary=path, encoding="ascii")
    with pytest.warns(UserWarning, match="line 2 .* is not UTF-8"):
        assert_tensor(StringLookup(vocabulary=path)([b"caf\xe9"]), [2])
