"""The ops by which TensorFlow and Keras spell their feature work, as a SavedModel holds them."""

import numpy as np

import tfops as tf
from tfops import ops

PUNCTUATION = r'[!"#$%&()\*\+,-\./:;<=>?@\[\\\]^_`{|}~\']'


def element(vector, index):
    return ops.strided_slice(vector, [index], [index + 1], [1], shrink_axis_mask=1)


def first_column(matrix):
    return ops.strided_slice(matrix, [0, 0], [0, 1], [1, 1], 1, 1, shrink_axis_mask=2)


def gather(params, indices):
    return ops.gather_v2(params, indices, 0)


def wrapped(ids, count):
    return ops.select_v2(ids < 0, ids + count, ids)


def through_floats(ids):
    return ops.cast(ops.cast(ids, tf.float32), tf.int32)


def bins(ids, count, dtype=np.float32, binary=False):
    needed = ops.cast(ops.size(ids) > 0, ids.dtype) * (tf.reduce_max(ids) + 1)
    size = ops.minimum(count, ops.maximum(count, needed))
    return ops.dense_bincount(ids, size, np.zeros(0, dtype), binary)


def splits_of(row_ids, row_count):
    lengths = bins(ops.cast(row_ids, tf.int32), ops.cast(row_count, tf.int32), np.int64)
    return ops.concat_v2([np.zeros(1, np.int64), ops.cumsum(lengths, 0)], 0)


def row_ids_of(splits):
    rows = ops._range(np.int64(0), element(ops.shape(splits, tf.int64), -1) - 1, np.int64(1))
    ends = ops.strided_slice(splits, [1], [0], [1], end_mask=1)
    starts = ops.strided_slice(splits, [0], [-1], [1], begin_mask=1)
    count = ops.pack([element(ops.shape(rows), 0)])
    lengths = ops.broadcast_to(ops.cast(ends - starts, tf.int32), count)
    longest = ops.maximum(0, tf.reduce_max(lengths, [0]))
    tiles = ops.tile(ops.expand_dims(rows, 1), ops.pack([1, longest]))
    size = ops.prod(ops.strided_slice(ops.shape(tiles), [0], [2], [1]), [0])
    nothing = np.zeros(0, np.int32)
    flat = ops.reshape(tiles, ops.concat_v2([nothing, ops.pack([size]), nothing], 0))
    mask = ops._range(0, longest, 1) < ops.expand_dims(lengths, -1)
    return gather(flat, ops.squeeze(ops.where(ops.reshape(mask, [-1])), [1]))


def token_ids(texts, table, widths=None, pattern=PUNCTUATION, mask=""):
    """Returns the tokens' ids, and their rows as the arguments of RaggedTensorToTensor."""
    clean = ops.static_regex_replace(ops.string_lower(texts), pattern, "")
    if clean.ndim == 2:
        clean = ops.squeeze(clean, [-1])
    indices, tokens, shape = ops.string_split_v2(clean, "")
    rows = [element(shape, 0), first_column(indices)], ["FIRST_DIM_SIZE", "VALUE_ROWIDS"]
    if widths:
        splits = splits_of(first_column(indices), element(shape, 0))
        tokens, splits = ops.string_n_grams(tokens, splits, " ", widths, "", "", 0, False)
        rows = [splits], ["ROW_SPLITS"]
    ids = ops.lookup_table_find_v2(table.resource_handle, tokens, np.int64(1))
    return ops.select_v2(ops.equal(tokens, mask), np.int64(0), ids), *rows


def rows_of(parts, ids, strategy="div"):
    """`embedding_lookup` of a vector of ids."""
    if len(parts) == 1:
        return ops.resource_gather(parts[0].handle, ids, parts[0].dtype)
    order = ops._range(0, ops.size(ids), 1)
    if strategy == "mod":
        part, row = ids % len(parts), ids // len(parts)
    else:
        size, extras = divmod(sum(each.shape[0] for each in parts), len(parts))
        part = ops.maximum(ids // (size + 1), (ids - extras) // size)
        row = ops.select(part < extras, ids % (size + 1), (ids - extras) % size)
    places, rows = (
        ops.dynamic_partition(each, ops.cast(part, tf.int32), len(parts)) for each in (order, row)
    )
    stitched = ops.parallel_dynamic_stitch(places, list(map(gather, parts, rows)))
    return ops.reshape(stitched, ops.concat_v2([ops.shape(ids), [parts[0].shape[1]]], 0))


def safe_lookup(parts, indices, ids, shape, combine=ops.sparse_segment_mean, strategy="div"):
    """`safe_embedding_lookup_sparse`."""
    flat_shape = ops.pack([ops.prod(ops._slice(shape, [0], [1]), [0]), gather(shape, 1)])
    indices, flat_shape = ops.sparse_reshape(indices, shape, flat_shape)
    kept = ops.reshape(ops.where(ids >= 0), [-1])
    indices, ids, is_empty, _ = ops.sparse_fill_empty_rows(
        gather(indices, kept), gather(ids, kept), flat_shape, 0
    )
    distinct, places = ops.unique(ids)
    totals = combine(rows_of(parts, distinct, strategy), places, first_column(indices))
    is_empty = ops.tile(ops.reshape(is_empty, [-1, 1]), [1, parts[0].shape[1]])
    totals = ops.select(is_empty, ops.zeros_like(totals), totals)
    height = ops._slice(ops.cast(shape, tf.int32), [0], [1])
    return ops.reshape(totals, ops.concat_v2([height, ops._slice(ops.shape(totals), [1], [-1])], 0))
