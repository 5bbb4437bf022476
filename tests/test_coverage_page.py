"""docs/from-tensorflow.md says truly what tfops has of TensorFlow, and what it lacks."""

import functools
import re
import runpy

import pytest
from support import ROOT

import tfops


@pytest.fixture(scope="module")
def tool():
    return runpy.run_path(str(ROOT / "tools" / "write_coverage.py"))


def find(library, path):
    """What a path such as `tf.math.abs` names in the library, or None."""
    return functools.reduce(lambda at, name: getattr(at, name, None), path.split(".")[1:], library)


def names_listed_as_missing(tool):
    section = tool["PAGE"].read_text("utf-8").split("## What is not there")[1].split("\n## ")[0]
    first_column = " ".join(re.findall(r"^\| (.*?) \|", section, re.M))
    ops = re.findall(r"`([A-Z]\w+)`", first_column)
    return re.findall(r"`(tf\.[\w.]+)`", first_column) + [f"tf.raw_ops.{op}" for op in ops]


def test_coverage_matches_the_declarations(tool):
    assert tool["PAGE"].read_text("utf-8") == tool["page"](), "run tools/write_generated.py"


def test_tfops_lacks_the_names_listed_as_missing(tool):
    missing = names_listed_as_missing(tool)
    assert {"tf.data", "tf.raw_ops.ParseTensor"} <= set(missing)
    assert [path for path in missing if find(tfops, path) is not None] == []


@pytest.mark.tensorflow
def test_tensorflow_has_the_names_listed_as_missing(tool, tensorflow):
    assert [path for path in names_listed_as_missing(tool) if find(tensorflow, path) is None] == []


@pytest.mark.tensorflow
def test_names_are_listed_as_shared_exactly_if_tensorflow_has_them(tool, tensorflow):
    for path in tool["SHARED_MODULES"]:
        module, own = find(tensorflow, path), tool["OWN_NAMES"].get(path, ())
        assert [name for name in tool["shared_names"](path) if not hasattr(module, name)] == []
        assert [name for name in own if hasattr(module, name)] == []


def test_a_missing_name_points_to_the_page(tool):
    with pytest.raises(AttributeError, match=rf"'Checkpoint'\. docs/{tool['PAGE'].name}"):
        tfops.train.Checkpoint()
