"""ListDiff."""

import pytest


@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize(
    ("x", "y", "kept", "places"),
    [
        ([3, 1, 2, 3], [2, 9], [3, 1, 3], [0, 1, 3]),
        ([b"a", b"a\0", b""], [b"a"], [b"a\0", b""], [1, 2]),
        ([0.0], [-0.0], [], []),
    ],
)
def test_elements_keep_their_order(lib, traced, x, y, kept, places):
    def difference(x, y):
        return lib.raw_ops.ListDiff(x=x, y=y, out_idx=lib.int64)

    out, idx = (lib.function(difference) if traced else difference)(*map(lib.constant, (x, y)))
    assert (out.numpy().tolist(), idx.numpy().tolist(), idx.dtype) == (kept, places, lib.int64)


def test_matrix_is_refused(lib):
    with pytest.raises(lib.errors.InvalidArgumentError):
        lib.raw_ops.ListDiff(x=[[1]], y=[1])
