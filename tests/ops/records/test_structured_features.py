"""Features that are made of several: ragged ones with partitions, and SparseFeature."""

import itertools
from random import Random

import pytest
from record_cases import example, feature
from support import assert_tensor

import tfops

KINDS = ["RowLengths", "RowSplits", "RowStarts", "RowLimits", "ValueRowIds"]


def integers(**lists):
    return example(**{key: feature(each, "int64") for key, each in lists.items()})


def numbers_for(kind, lengths):
    splits = [0, *itertools.accumulate(lengths)]
    row_ids = [row for row, length in enumerate(lengths) for _ in range(length)]
    return dict(zip(KINDS, [lengths, splits, splits[:-1], splits[1:], row_ids], strict=True))[kind]


def parse(lib, records, *kinds):
    """A number among the kinds is a uniform length. The others read the keys p0, p1 and so on."""
    cls = lib.io.RaggedFeature
    partitions = [
        cls.UniformRowLength(kind) if isinstance(kind, int) else getattr(cls, kind)(f"p{n}")
        for n, kind in enumerate(kinds)
    ]
    parsed = lib.io.parse_example(records, {"rows": cls("int64", "v", partitions, "int64")})
    assert list(parsed) == ["rows"]
    return parsed["rows"]


def described(result):
    splits = [each.dtype.name for each in getattr(result, "nested_row_splits", ())]
    return result.to_list() if splits else result.numpy().tolist(), list(result.shape), splits


def random_record(random, kinds):
    """Returns a record and the nested list that it stands for."""
    count, parts, levels = random.randrange(4), {}, []
    for n, kind in enumerate(kinds):
        lengths = [kind if isinstance(kind, int) else random.randrange(3) for _ in range(count)]
        if kind == "ValueRowIds" and lengths:
            lengths[-1] += 1  # Row ids cannot tell of empty rows at the end.
        if kind in KINDS:
            parts[f"p{n}"] = numbers_for(kind, lengths)
        levels.append(lengths)
        count = sum(lengths)
    nested = values = [random.randrange(99) for _ in range(count)]
    for lengths in reversed(levels):
        nested = [nested[a:b] for a, b in itertools.pairwise(numbers_for("RowSplits", lengths))]
    return integers(v=values, **parts), nested


NESTINGS = [
    *([kind] for kind in [*KINDS, 2]),
    *zip(KINDS, KINDS[1:] + KINDS[:1], strict=True),
    [2, "RowLengths"],
    ["RowStarts", 2],
    [2, 3],
    ["RowLimits", 2, "RowSplits"],
]


@pytest.mark.parametrize("kinds", NESTINGS, ids=str)
def test_partitions_rebuild_the_nested_lists(kinds):
    random = Random(0)
    records, nested = zip(*(random_record(random, kinds) for _ in range(12)), strict=True)
    for shape, given, expected in ([None], records, list(nested)), ([], records[0], nested[0]):
        traced = tfops.function(
            lambda e: parse(tfops, e, *kinds), [tfops.TensorSpec(shape, "string")]
        )
        assert described(parse(tfops, given, *kinds))[0] == expected
        assert described(traced(tfops.constant(given)))[0] == expected
    assert parse(tfops, [], *kinds).to_list() == []


@pytest.mark.tensorflow
@pytest.mark.parametrize("kinds", NESTINGS, ids=str)
def test_partitions_give_tensorflows_shapes_and_dtypes(tensorflow, kinds):
    random = Random(0)
    records = [random_record(random, kinds)[0] for _ in range(5)]
    for given in (records, records[0]):
        found, expected = (parse(lib, given, *kinds) for lib in (tfops, tensorflow))
        assert described(found) == described(expected)


@pytest.mark.parametrize("kind", KINDS)
def test_record_without_the_features_has_no_rows(lib, kind):
    record = integers(v=[7, 8, 9], p0=numbers_for(kind, [1, 0, 2]))
    assert parse(lib, [b"", record, b""], kind).to_list() == [[], [[7], [], [8, 9]], []]


@pytest.mark.parametrize(
    ("kind", "numbers"),
    [
        *((kind, []) for kind in KINDS),
        *(("RowLengths", each) for each in ([1], [2, 1], [3, -1], [2**63 - 1, 2**63 - 1, 4])),
        *(("RowSplits", each) for each in ([0], [1, 2], [0, 1], [0, 3, 2], [0, 2, 1, 2])),
        *(("RowStarts", each) for each in ([1], [0, 3], [0, 2, 1])),
        *(("RowLimits", each) for each in ([1], [-1, 2], [2, 1, 2], [2**32 + 2])),
        *(("ValueRowIds", each) for each in ([0], [1, 0], [-1, 0], [0, 0, 0])),
    ],
    ids=str,
)
def test_partition_that_does_not_fit_names_its_record(tf, kind, numbers):
    good = integers(v=[1], p0=numbers_for(kind, [1]))
    message = f"record 1 has 2 items in the feature 'rows', but its {kind} "
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        parse(tf, [good, integers(v=[1, 2], p0=numbers), good], kind)


def test_one_record_cannot_make_up_for_another(tf):
    records = [integers(v=[1, 2, 3], p0=[2]), integers(v=[4], p0=[1, 1])]
    for kind in ("RowLengths", 2):
        with pytest.raises(tf.errors.InvalidArgumentError, match="record 0 has 3 items"):
            parse(tf, records, kind)


@pytest.mark.parametrize("row", [2**26 + 1, 2**63 - 1])
def test_huge_row_id_is_refused_at_once(tf, row):
    with pytest.raises(tf.errors.InvalidArgumentError, match="more than 67,108,864 rows"):
        parse(tf, [integers(v=[1], p0=[row])], "ValueRowIds")


def test_uniform_length_must_be_positive(tf):
    with pytest.raises(tf.errors.InvalidArgumentError, match="UniformRowLength of 0"):
        parse(tf, [b""], 0)


def test_ragged_feature_checks_its_arguments(lib):
    for arguments in (["int32"], ["int64", ""], ["int64", "v", (), "float32"]):
        with pytest.raises(ValueError, match="must"):
            lib.io.RaggedFeature(*arguments)
    for arguments in (["int64", "v", "p"], ["int64", "v", ["p"]], ["int64", "v", (), "int32", 1]):
        with pytest.raises(TypeError):
            lib.io.RaggedFeature(*arguments)


@pytest.mark.parametrize("is_traced", [False, True])
def test_sparse_feature_puts_values_at_their_indices(lib, is_traced):
    specs = {
        "line": lib.io.SparseFeature("i", "v", lib.float32, 10),
        "grid": lib.io.SparseFeature(["j", "i"], "v", lib.float32, [2, 10], already_sorted=True),
    }

    def program(records):
        return lib.io.parse_example(records, specs)

    run, record = (
        lib.function(program) if is_traced else program,
        example(i=[3, 1], j=[0, 1], v=[0.5, 2.0]),
    )
    batch, one = run(lib.constant([b"", record])), run(lib.constant(record))
    assert sorted(batch) == ["grid", "line"]
    assert_tensor(batch["line"].indices, [[1, 1], [1, 3]])
    assert_tensor(batch["line"].values, [2, 0.5])
    assert_tensor(batch["line"].dense_shape, [2, 10])
    assert_tensor(batch["grid"].indices, [[1, 0, 3], [1, 1, 1]])
    assert_tensor(one["line"].indices, [[1], [3]])
    assert_tensor(one["grid"].dense_shape, [2, 10])


def test_sparse_feature_needs_an_index_for_each_value_of_each_record(tf):
    specs = {"line": tf.io.SparseFeature("i", "v", tf.int64, 10)}
    records = [example(i=[1], v=[5]), example(i=[1], v=[5, 6]), example(i=[1, 2], v=[7])]
    for given, number in (records, 1), (records[1], 0):
        message = f"record {number} has 2 values in the feature 'line', but 1 indices"
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            tf.io.parse_example(given, specs)
