"""examples/score_with_ray.py, on a local Ray."""

import runpy

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray
from model_support import MODELS, assert_outputs, cases_of
from support import ROOT

import tfops as tf
from tfops.distributed._local_ray import confined

MODEL = MODELS / "stateful_tables"
EXAMPLE = runpy.run_path(str(ROOT / "examples" / "score_with_ray.py"))


@pytest.fixture
def local_ray():
    with confined() as options:
        ray.init("local", num_cpus=3, object_store_memory=200 * 2**20, **options)
    yield
    ray.shutdown()


def test_two_actors_give_tensorflows_answer_for_every_row(local_ray, tmp_path):
    _, inputs, outputs = next(case for case in cases_of(MODEL) if len(case[1]["user_id"]) > 1)
    count, files = len(inputs["user_id"]), 4
    (tmp_path / "views").mkdir()
    for number in range(files):
        ids = np.arange(count) + number * count
        pq.write_table(pa.table({"id": ids, **inputs}), tmp_path / "views" / f"{number}.parquet")

    paths = MODEL / "model", tmp_path / "views", tmp_path / "scores"
    EXAMPLE["main"]([*map(str, paths), "--actors", "2", "--batch-size", str(count), "--keep", "id"])

    scores = pq.read_table(tmp_path / "scores").sort_by("id").to_pydict()
    assert scores.pop("id") == list(range(files * count))
    found = {name: np.array(values, outputs[name].dtype) for name, values in scores.items()}
    assert_outputs(found, {name: np.concatenate([each] * files) for name, each in outputs.items()})


def test_flat_column_fits_an_input_with_a_second_axis():
    spec = tf.TensorSpec([None, 1], tf.float32)
    assert EXAMPLE["as_input"](pa.chunked_array([[1], [2]]), spec).numpy().tolist() == [[1], [2]]


def test_output_that_is_not_one_per_row_is_refused():
    with pytest.raises(ValueError, match="the output 'total' has the shape"):
        EXAMPLE["as_column"]("total", tf.constant(3), 2)
