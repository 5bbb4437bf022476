"""Checks of values, with TensorFlow's names. They also run within traced functions."""

from tfops._base.public import offer

offer(
    globals(),
    {
        "_tensors.assertions": """
            Assert assert_all_finite assert_equal assert_greater assert_greater_equal assert_less
            assert_less_equal assert_near assert_negative assert_non_negative assert_non_positive
            assert_none_equal assert_positive assert_rank check_numerics
        """,
    },
)
