"""Scores a Parquet data set with Ray Data. Each actor loads the model once, for all its batches.

Usage: python examples/score_with_ray.py MODEL INPUT OUTPUT [--actors N] [--keep COLUMN]...

It needs `pip install "ray[data]"`. Ray starts on this machine, unless RAY_ADDRESS names a cluster,
all of whose machines must see the three paths.
"""

import argparse
import os
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
import ray

import tfops as tf


def as_input(column: pa.ChunkedArray, spec: tf.TensorSpec) -> tf.Tensor:
    """tfops reads Arrow columns directly. Keras's inputs often want [n, 1] where a file has [n]."""
    tensor = tf.convert_to_tensor(column, spec.dtype)
    return tf.expand_dims(tensor, 1) if (tensor.ndim, spec.shape.rank) == (1, 2) else tensor


def as_column(name: str, output: tf.Tensor, rows: int) -> pa.Array:
    """Each axis after the first becomes a level of lists."""
    if output.shape[:1] != [rows]:
        raise ValueError(f"the output {name!r} has the shape {output.shape} for {rows} rows")
    column = pa.array(output.numpy().ravel(), pa.binary() if output.dtype == tf.string else None)
    for length in reversed(output.shape[1:]):
        lists = pa.FixedSizeListArray.from_arrays(column, length)
        column = pc.cast(lists, pa.list_(column.type))  # The length may differ between batches.
    return column


class Scorer:
    """Ray makes one in each actor."""

    def __init__(self, model: str, signature: str, keep: Sequence[str]) -> None:
        # Ray counts one core for an actor. With `mmap`, a machine's actors share the weights.
        tf.config.threading.set_intra_op_parallelism_threads(1)
        loaded = tf.saved_model.load(model, signatures=[signature], mmap=True)
        self.signature, self.keep = loaded.signatures[signature], keep

    def __call__(self, batch: pa.Table) -> pa.Table:
        _, specs = self.signature.structured_input_signature
        outputs = self.signature(**{name: as_input(batch[name], specs[name]) for name in specs})
        columns = {name: as_column(name, each, len(batch)) for name, each in outputs.items()}
        return pa.table({**{name: batch[name] for name in self.keep}, **columns})


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Scores a Parquet data set with Ray Data.")
    parser.add_argument("model", help="a SavedModel's folder")
    parser.add_argument("input", help="a Parquet file, or a folder of them")
    parser.add_argument("output", help="a new folder for the scores")
    parser.add_argument("--signature", default="serving_default")
    parser.add_argument("--actors", type=int, default=1, help="fewer than the cluster has cores")
    parser.add_argument("--batch-size", type=int, default=1024)
    parser.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="COLUMN",
        help="copies a column, such as an id, since Ray does not keep the order of the rows",
    )
    options = parser.parse_args(arguments)

    tf.distributed.ensure_ray()
    scores = ray.data.read_parquet(options.input).map_batches(
        Scorer,
        fn_constructor_args=(os.path.abspath(options.model), options.signature, options.keep),
        compute=ray.data.ActorPoolStrategy(size=options.actors),
        num_cpus=1,
        batch_size=options.batch_size,
        batch_format="pyarrow",
    )
    scores.write_parquet(options.output, mode=ray.data.SaveMode.ERROR)


if __name__ == "__main__":
    main()
