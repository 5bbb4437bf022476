"""SavedModels."""

import compileall
import functools
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow
from ai_edge_litert.interpreter import Interpreter
from harness import (
    BENCHMARKS,
    CORES,
    Benchmark,
    Call,
    Row,
    benchmark,
    best_seconds,
    figure,
    in_new_process,
    race,
)

import tfops

ROOT = Path(__file__).resolve().parents[1]
BUILT = ROOT / "build" / "models"  # Kept between runs, since building takes minutes.
NAMES = """
    text_embedding_pooling text_tfidf_ngrams text_conv1d text_attention text_bilstm
    text_character_gru vocabulary_transform tabular_preprocessing feature_space dcn_ranking
    example_ranking two_tower_retrieval stateful_tables tf1_wide_and_deep large_text large_dlrm
"""
THREADED = """
    text_embedding_pooling text_attention text_bilstm feature_space dcn_ranking tf1_wide_and_deep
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


def _through(library: Any, path: Path, inputs: dict[str, Any]) -> Call:
    model = library.saved_model.load(str(path))
    signature = model.signatures["serving_default"]

    def call(_: Any = model) -> Any:  # TensorFlow's signature does not keep its model alive.
        given = inputs if library is tfops else {k: library.constant(e) for k, e in inputs.items()}
        return {key: each.numpy() for key, each in signature(**given).items()}

    return call


def _through_litert(converted: bytes, inputs: dict[str, Any], threads: int) -> Call:
    """By the numbers of its tensors, which is quicker than through its signature."""
    interpreter = Interpreter(model_content=converted, num_threads=threads)
    signature = interpreter.get_signature_runner("serving_default")
    signature(**inputs)  # Sizes the tensors.
    feeds = [(e["index"], inputs[key]) for key, e in signature.get_input_details().items()]
    fetches = {key: each["index"] for key, each in signature.get_output_details().items()}
    del signature

    def call() -> Any:
        for index, value in feeds:
            interpreter.set_tensor(index, value)
        interpreter.invoke()
        return {key: interpreter.get_tensor(index) for key, index in fetches.items()}

    return call


def _race(work: str, ours: Call, peers: dict[str, Call], speedup: float, calls: int) -> Row:
    return race(
        work, ours, peers, speedup=speedup, calls=calls, unit="µs", view=_comparable, tolerance=1e-4
    )


@functools.cache
def _latency(name: str, rows: int, scale: int) -> Row:
    path, inputs = _built(name) / "model", _requests(name, rows)
    ours, theirs = (_through(library, path, inputs) for library in (tfops, tensorflow))
    least, calls = (3, 20) if rows == 1 else (1, 2)
    return _race(f"`{name}`, batch {rows}", ours, {"TensorFlow": theirs}, least, calls)


def _mean_lead(rows: int, scale: int) -> Row:
    def number(text: str) -> float:
        return float(text.replace(",", ""))

    each_model = [_latency(name, rows, scale) for name in NAMES.split()]
    ours = statistics.geometric_mean(number(each.ours.split()[0]) for each in each_model)
    theirs = statistics.geometric_mean(number(each.peers.split()[1]) for each in each_model)
    work = f"Geometric mean of the {len(each_model)} models, batch {rows}"
    lead, target = theirs / ours, 10 if rows == 1 else 2.5
    times = f"{figure(ours)} µs", f"TensorFlow {figure(theirs)}"
    return Row(work, *times, f"{lead:.1f}x", f"{target}x", lead >= target)


def _beside_litert(rows: int, scale: int) -> Row:
    """It is the only one of the models that LiteRT's own ops can run."""
    name = "two_tower_retrieval"
    path, inputs = _built(name) / "model", _requests(name, rows)
    converted = tensorflow.lite.TFLiteConverter.from_saved_model(str(path)).convert()
    peers = {
        "LiteRT": _through_litert(converted, inputs, 1),
        "LiteRT on all cores": _through_litert(converted, inputs, CORES),
    }
    work, ours = f"`{name}`, batch {rows}, beside LiteRT", _through(tfops, path, inputs)
    return _race(work, ours, peers, 1, 20 if rows == 1 else 2)


def _guesslang(path: Path, scale: int) -> Row:
    inputs = {"inputs": np.array([Path(json.decoder.__file__).read_bytes()[:10_000]], object)}
    ours, theirs = (_through(library, path, inputs) for library in (tfops, tensorflow))
    return _race("guesslang, on a source file of 10 kB", ours, {"TensorFlow": theirs}, 5, 5)


def _two_threads(name: str, scale: int) -> Row:
    call = _through(tfops, _built(name) / "model", _requests(name, 32))
    count = max(2, round(0.02 / best_seconds({"": call})[""]))

    def serve(_: int = 0) -> Any:
        return [call() for _ in range(count)][-1]

    with ThreadPoolExecutor(2) as pool:
        return race(
            f"Two threads serve `{name}`, batch 32",
            lambda: list(pool.map(serve, range(2)))[-1],
            {"one thread": lambda: [serve(), serve()][-1]},
            speedup=1.6,
            items=2 * count,
            unit="µs",
            view=_comparable,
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


def _add(name: str, function: Callable[..., Row], *arguments: Any) -> None:
    measure: Any = functools.partial(function, *arguments)
    measure.__module__, measure.__name__ = __name__, name
    BENCHMARKS.append(Benchmark(measure, (1,)))


for _rows in (1, 256):
    for _name in NAMES.split():
        _add(f"{_name}_{_rows}", _latency, _name, _rows)
    _add(f"mean_{_rows}", _mean_lead, _rows)
    _add(f"litert_{_rows}", _beside_litert, _rows)
for _name in THREADED.split():
    _add(f"two_threads_{_name}", _two_threads, _name)
if _others := os.environ.get("TFOPS_TEST_MODELS"):
    _add("guesslang", _guesslang, Path(_others, "guesslang", "model"))
