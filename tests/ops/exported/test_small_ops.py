"""Roll, MatrixDiagV3, DecodeBase64 and the ops that print."""

import numpy as np
import pytest
from op_twins import SEEDS, assert_same, eager_outcome, traced_outcome

import tfops


def elements(random, shape, *more_kinds):
    numbers = random.integers(1, 99, shape)
    kind = random.choice(["int32", "float32", "bool", *more_kinds])
    return np.array(numbers.astype(kind), object if kind == "bytes" else kind)


def roll(random):
    values, moves = (
        elements(random, random.integers(0, 5, 2), "bytes"),
        [(), (1,), (3,)][random.integers(3)],
    )
    shift, axis = random.integers(-9, 9, moves), random.integers(-2, 3, moves)
    return {"input": values, "shift": np.int64(shift), "axis": np.int32(axis)}


def diagonals(random):
    low, count = random.integers(-2, 2), random.integers(1, 4)
    values = elements(random, (2, count, 3) if count > 1 else (2, 3))
    return {
        "diagonal": values,
        "k": np.int32([low, low + count - 1]),
        "num_rows": np.int32(random.choice([-1, -1, 3, 5])),
        "num_cols": np.int32(random.choice([-1, -1, 3, 5])),
        "padding_value": np.array(values.flat[0], values.dtype),
        "align": "_".join(random.choice(["LEFT", "RIGHT"], 2)),
    }


def encoded(random):
    text = "".join(random.choice(list("AQYz09-_" * 4 + "+=\n"), random.integers(0, 9)))
    text += "=" * random.choice([0, 0, 1, -len(text) % 4])
    return {"input": np.full([(), (2, 1), (0, 2)][random.integers(5) % 3], text.encode(), object)}


@pytest.mark.tensorflow
@pytest.mark.parametrize(
    ("name", "draw"), [("Roll", roll), ("MatrixDiagV3", diagonals), ("DecodeBase64", encoded)]
)
def test_op_equals_tensorflows(tensorflow, name, draw):
    for seed in SEEDS:
        case = draw(np.random.default_rng(seed))
        expected = eager_outcome(tensorflow, name, case)
        assert_same(eager_outcome(tfops, name, case), expected, case)
        for known in "shape", "rank", "dtype":
            assert_same(traced_outcome(name, case, known), expected, case)


def test_values_written_out(lib):
    raw = lib.raw_ops
    assert raw.Roll(input=[1, 2, 3], shift=1, axis=0).numpy().tolist() == [3, 1, 2]
    assert raw.DecodeBase64(input=["YQ==", "_wA"]).numpy().tolist() == [b"a", b"\xff\0"]
    above = raw.MatrixDiagV3(diagonal=[1, 2], k=1, num_rows=2, num_cols=-1, padding_value=9)
    assert above.numpy().tolist() == [[9, 1, 9], [9, 9, 2]]


@pytest.mark.parametrize("traced", [False, True])
def test_each_call_prints(lib, traced, capfd):
    def show(x):
        lib.raw_ops.PrintV2(input="ash", output_stream="stdout", end="!\n")
        return lib.raw_ops.Print(input=x, data=[x], message="x is ")

    show = lib.function(show) if traced else show
    assert [int(show(lib.constant(each))) for each in (4, 5)] == [4, 5]
    out, err = capfd.readouterr()
    assert (out, "x is [4]\n" in err, "x is [5]\n" in err) == ("ash!\nash!\n", True, True)


def test_file_is_refused_as_a_stream(tmp_path):
    with pytest.raises(tfops.errors.InvalidArgumentError, match="output_stream"):
        tfops.raw_ops.PrintV2(input="ash", output_stream=f"file://{tmp_path}/log")
    assert not list(tmp_path.iterdir())
