"""SavedModels."""

import compileall
import functools
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow
from harness import BENCHMARKS, Benchmark, Row, benchmark, figure, in_new_process, race

import tfops

ROOT = Path(__file__).resolve().parents[1]
BUILT = ROOT / "build" / "models"  # Kept between runs, since building takes minutes.
NAMES = """
    text_embedding_pooling text_tfidf_ngrams text_conv1d text_attention text_bilstm
    text_character_gru vocabulary_transform tabular_preprocessing feature_space dcn_ranking
    example_ranking two_tower_retrieval stateful_tables tf1_wide_and_deep large_text large_dlrm
"""
FIRST_ANSWER = """
    import {library} as tf
    model = tf.saved_model.load({path!r})
    scores = model.signatures["serving_default"](text=tf.constant(["A wonderful film!"]))
    peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
    print(scores["output_0"].numpy().item(), peak.split()[1], flush=True)
    import os; os._exit(0)
"""


def _built(name: str) -> Path:
    if not (BUILT / name / "cases.json").exists():
        script = ROOT / "tests" / "saved_model" / "make_saved_models.py"
        subprocess.run([sys.executable, script, BUILT, name], check=True, capture_output=True)
    return BUILT / name


def _requests(name: str, rows: int) -> dict[str, Any]:
    """The first rows of the recorded batch, repeated if it is too short."""
    cases = json.loads((_built(name) / "cases.json").read_text("ascii"))
    inputs = {}
    for key, each in next(e for e in cases if e["name"] == "batch")["inputs"].items():
        is_text = each["dtype"] == "string"
        values = [e.encode("latin-1") for e in each["values"]] if is_text else each["values"]
        column = np.array(values, object if is_text else each["dtype"]).reshape(each["shape"])
        inputs[key] = column[np.arange(rows) % len(column)]
    return inputs


def _comparable(outputs: dict[str, Any]) -> Any:
    """One array of floats, in which a string counts by its hash. 1 is added for those near 0."""
    arrays = [outputs[key].ravel() for key in sorted(outputs)]
    return 1 + np.concatenate([list(map(hash, e)) if e.dtype == object else e for e in arrays])


def _latency(name: str, rows: int, scale: int) -> Row:
    path, inputs = str(_built(name) / "model"), _requests(name, rows)
    models = tfops.saved_model.load(path), tensorflow.saved_model.load(path)
    ours, theirs = (each.signatures["serving_default"] for each in models)

    def through_tensorflow() -> Any:
        tensors = {key: tensorflow.constant(each) for key, each in inputs.items()}
        return {key: each.numpy() for key, each in theirs(**tensors).items()}

    return race(
        f"`{name}`, batch {rows}",
        lambda: {key: each.numpy() for key, each in ours(**inputs).items()},
        {"TensorFlow": through_tensorflow},
        calls=20 if rows == 1 else 2,
        unit="µs",
        view=_comparable,
        tolerance=1e-4,
    )


@functools.cache
def _starts() -> dict[str, tuple[float, float]]:
    """By library, the least milliseconds and megabytes of a process that gives one answer."""
    compileall.compile_dir(Path(tfops.__file__).parent, quiet=1)  # As pip does.
    path = str(_built("text_embedding_pooling") / "model")
    runs: dict[str, list[tuple[float, float]]] = {"tfops": [], "tensorflow": []}
    answers = []
    for library in [*runs] * 5:
        start = time.perf_counter()
        answer, peak = in_new_process(FIRST_ANSWER.format(library=library, path=path)).split()
        runs[library].append((1e3 * (time.perf_counter() - start), int(peak) / 1024))
        answers.append(float(answer))
    np.testing.assert_allclose(answers, answers[0], 1e-4)
    return {name: (min(e[0] for e in each), min(e[1] for e in each)) for name, each in runs.items()}


@benchmark
def start_time(scale: int) -> Row:
    ours, theirs = (each[0] for each in _starts().values())
    work, lead = "Start Python, load a text model, and give the first answer", theirs / ours
    peers = f"TensorFlow {figure(theirs)}"
    return Row(work, f"{figure(ours)} ms", peers, f"{lead:.1f}x", "12x", lead >= 12)


@benchmark
def start_memory(scale: int) -> Row:
    ours, theirs = (each[1] for each in _starts().values())
    peers, share = f"TensorFlow {figure(theirs)}", ours / theirs
    outcome = f"{share:.3f} of its size"
    work = "Peak memory of that process"
    return Row(work, f"{figure(ours)} MB", peers, outcome, "at most 0.1", share <= 0.1)


for _rows in (1, 256):
    for _name in NAMES.split():
        _measure: Any = functools.partial(_latency, _name, _rows)
        _measure.__module__, _measure.__name__ = __name__, f"{_name}_{_rows}"
        BENCHMARKS.append(Benchmark(_measure, (1,)))
