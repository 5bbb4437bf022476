"""The examples in the installed TensorFlow's docstrings give the same values on tfops.

`pytest -s` shows how many statements agree, and which names that tfops lacks the others use.
"""

import collections
import inspect
from types import ModuleType

import pytest
from docstring_examples import Reader, agree, plain, statements_of, verdicts

import tfops

# Examples of `config` change the process, and the others are namesakes of another kind.
NOT_RUN = {"tf.config", "tf.optimizers"}

KNOWN_DIFFERENCES = {
    "tf.abs": "it takes no complex numbers",
    "tf.add": "a Python integer that does not fit the dtype is refused, and does not wrap",
    "tf.subtract": "a Python integer that does not fit the dtype is refused, and does not wrap",
    "tf.ensure_shape": "a concrete function refuses another dtype with a TypeError",
    "tf.unstack": "a traced tensor of known length can be iterated",
    "tf.Tensor.get_shape": "shapes that clash while tracing are an InvalidArgumentError",
    "tf.map_fn": "it takes no sparse tensors",
    "tf.io.RaggedFeature": "row splits are int64, and a ragged tensor prints on one line",
}


def documented(path, ours, theirs):
    """Everything that both libraries have, with its path."""
    for name in ours.__all__ if isinstance(ours, ModuleType) else dir(ours):
        if f"{path}.{name}" in NOT_RUN or not hasattr(theirs, name):
            continue
        if name[0] != "_" or name in ("__init__", "__getitem__"):
            pair = getattr(ours, name), getattr(theirs, name)
            yield f"{path}.{name}", *pair
            if isinstance(pair[0], ModuleType | type):
                yield from documented(f"{path}.{name}", *pair)


@pytest.mark.tensorflow
@pytest.mark.filterwarnings("ignore")
def test_examples_agree_or_are_known_to_differ(tensorflow, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seen, found = set(), collections.defaultdict(lambda: collections.defaultdict(list))
    # An alias is listed under its shortest path.
    subjects = sorted(documented("tf", tfops, tensorflow), key=lambda each: each[0].count("."))
    for path, ours, theirs in subjects:
        if (docstring := inspect.getdoc(theirs) or "") not in seen:
            seen.add(docstring)
            name = path.rpartition(".")[2]
            readers = Reader(tfops, name, ours), Reader(tensorflow, name, theirs)
            for verdict, details in verdicts(docstring, *readers):
                found[verdict][path].append(details)

    counts = {verdict: sum(map(len, by_path.values())) for verdict, by_path in found.items()}
    print(counts, collections.Counter(name for e in found["lacks"].values() for name in e))
    unknown = {path: e for path, e in found["differs"].items() if path not in KNOWN_DIFFERENCES}
    assert not unknown, "\n".join(f"{path}: {each}" for path in unknown for each in unknown[path])
    assert found["differs"].keys() == KNOWN_DIFFERENCES.keys(), "these no longer differ"
    assert counts["agrees"] > 1000


def test_prompts_and_fenced_blocks_are_both_read():
    docstring = (
        ">>> a = 1\n>>> a / 0\nTraceback (most recent call last):\nZeroDivisionError: no\n\n"
        "```python\nb = 2\nb\n```\n\n```\nnot ==> code\n```"
    )
    assert [fails for _, fails in statements_of(docstring)] == [False, True, False, False]


@pytest.mark.parametrize("other", [[1.0, 2.1], [1, 2], [[1.0, 2.0]], [1.0]])
def test_value_dtype_and_shape_all_count(other):
    ours = plain(tfops.constant([1.0, 2.0]))
    assert agree(ours, plain(tfops.constant([1.0, 2.000001])))
    assert not agree(ours, plain(tfops.constant(other)))
