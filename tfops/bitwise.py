"""The bits of integers, with TensorFlow's names. Operands broadcast, and have one dtype."""

from tfops._base.public import offer

offer(
    globals(),
    {
        "_tensors.bits": "bitwise_and bitwise_or bitwise_xor invert left_shift right_shift",
    },
)
