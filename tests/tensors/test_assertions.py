import numpy as np
import pytest

# Each is (the check, arguments that pass, arguments that fail).
CHECKS = [
    ("assert_equal", ([1, 1], 1), ([1, 2], 1)),
    ("assert_equal", (["a"], ["a"]), (["a"], ["b"])),
    ("assert_equal", ([1.0], [1.0]), ([np.nan], [np.nan])),
    ("assert_none_equal", ([1, 2], 3), ([1, 2], 2)),
    ("assert_less", ([1, 2], 3), ([1, 2], 2)),
    ("assert_less_equal", ([1, 2], 2), ([1, 2], 1)),
    ("assert_greater", ([1, 2], 0), ([1, 2], 1)),
    ("assert_greater_equal", ([1, 2], 1), ([1, 2], 2)),
    ("assert_positive", ([1.0],), ([0.0],)),
    ("assert_negative", ([-1],), ([0],)),
    ("assert_non_negative", ([0],), ([-1],)),
    ("assert_non_positive", ([0.0],), ([1.0],)),
    ("assert_near", ([1.0], 1.000001), ([1.0], 1.00001)),
    ("assert_all_finite", ([1.0],), ([np.inf],)),
]


@pytest.mark.parametrize("is_traced", [False, True])
@pytest.mark.parametrize(("name", "passing", "failing"), CHECKS)
def test_check_runs_though_nothing_uses_it(lib, name, passing, failing, is_traced):
    def checked(*arguments):
        getattr(lib.debugging, name)(*arguments, message="in the test")
        return lib.constant(7)

    function = lib.function(checked, autograph=False) if is_traced else checked
    assert int(function(*map(lib.constant, passing))) == 7
    with pytest.raises(lib.errors.InvalidArgumentError, match="in the test"):
        function(*map(lib.constant, failing))


def test_no_elements_pass(lib):
    assert lib.debugging.assert_less(lib.zeros([0]), -1.0) is None


def test_message_shows_the_elements_that_fail(tf):
    with pytest.raises(tf.errors.InvalidArgumentError) as caught:
        tf.debugging.assert_less([[1, 5], [6, 7]], 2, "too big", summarize=2)
    assert caught.value.message == (
        "assert_less: too big: expected `x` < `y`, but 3 of 4 elements fail; "
        "at [0, 1], `x` is 5 and `y` is 2; at [1, 0], `x` is 6 and `y` is 2"
    )


def test_rank_is_checked_as_soon_as_it_is_known(lib):
    with pytest.raises(ValueError, match="rank"):
        lib.debugging.assert_rank([1], 2)

    @lib.function(input_signature=[lib.TensorSpec(None)], autograph=False)
    def function(x):
        with lib.control_dependencies([lib.debugging.assert_rank(x, 1)]):
            return x + 1

    assert function([1.0]).numpy().tolist() == [2]
    with pytest.raises(lib.errors.InvalidArgumentError, match="rank"):
        function(1.0)


def test_assert_shows_its_data(lib):
    lib.Assert(lib.constant([True]), "unseen")
    with pytest.raises(lib.errors.InvalidArgumentError, match=r"(?s)size.*41"):
        lib.Assert(False, ["size", lib.constant([41])])


def test_check_in_a_branch_runs_only_with_it(lib):
    @lib.function(autograph=False)
    def function(is_checked, x):
        def check():
            lib.debugging.assert_positive(x)
            return x

        return lib.cond(is_checked, check, lambda: x)

    assert int(function(lib.constant(False), lib.constant(-1))) == -1
    with pytest.raises(lib.errors.InvalidArgumentError):
        function(lib.constant(True), lib.constant(-1))
