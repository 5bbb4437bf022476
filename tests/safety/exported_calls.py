"""Calls of the small ops that SavedModels hold, and of lists of ragged rows."""

from support import failing

import tfops as tf
from tfops import errors, ops


def exported_ops():
    x, handle = tf.constant([[1.0, 2.0]]), tf.Variable([1, 2]).handle
    return [
        lambda: ops.snapshot(x),
        lambda: ops.prevent_gradient(x),
        lambda: tf.raw_ops.BatchMatMulV3(x=x, y=x, Tout=tf.float32, adj_y=True),
        lambda: ops.string_format([x]),
        lambda: ops.list_diff([1, 2], [2]),
        lambda: ops.disable_copy_on_read(handle),
        lambda: ops.roll(["ash", "elm"], 1, 0),
        lambda: tf.raw_ops.MatrixDiagV3(diagonal=x, k=0, num_rows=2, num_cols=3, padding_value=0.0),
        lambda: tf.raw_ops.DecodeBase64(input=["YQ=="]),
        # They write nothing, since captured output would look like a leak.
        lambda: tf.raw_ops.PrintV2(input="", end=""),
        lambda: tf.raw_ops.Print(input=x, data=[x], first_n=0),
        failing(errors.InvalidArgumentError, lambda: tf.raw_ops.DecodeBase64(input="Y")),
        failing(errors.InvalidArgumentError, lambda: ops.roll(x, 1, 2)),
    ]


def lists_of_ragged_rows():
    rows = ops.ragged_tensor_to_variant([[0, 2, 3]], [1, 2, 3], True)
    items = ops.tensor_list_from_tensor(rows, [])
    return [
        lambda: ops.tensor_list_stack(ops.tensor_list_from_tensor(rows, []), [], tf.variant),
        lambda: ops.tensor_list_set_item(
            items, 0, ops.tensor_list_get_item(items, 1, [], tf.variant)
        ),
        failing(errors.InvalidArgumentError, lambda: ops.tensor_list_push_back(items, items)),
    ]


FAMILIES = [exported_ops, lists_of_ragged_rows]
