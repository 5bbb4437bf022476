"""A program written against a release works in every later one."""

import hashlib
import re
import runpy

import pytest
from support import ROOT

TOOL = runpy.run_path(str(ROOT / "tools" / "write_public_names.py"))
# Each release, with the start of its list's SHA-256.
RELEASES = {"391812d": "b5b8f218b28a72ca"}
LINE = re.compile(r"(?P<path>[\w.]+(?:<[a-z ]+>[\w.]*)?)(?:\((?P<parameters>.*)\))?(?P<rest>.*)")


def list_of(release):
    return ROOT / "tests" / "released" / f"{release}.txt"


def split_parameters(text):
    """Returns those that may be positional, and those that are keywords only."""
    parameters = re.split(r", (?=[*/a-zA-Z_]\w*(?:=|,|$)|\*)", text) if text else []
    parameters = [each for each in parameters if each != "/"]
    if "*" not in parameters:
        return parameters, []
    return parameters[: parameters.index("*")], parameters[parameters.index("*") + 1 :]


def takes_the_same_calls(old, new):
    old_positional, old_keywords = split_parameters(old)
    positional, keywords = split_parameters(new)
    others = positional[len(old_positional) :] + keywords
    return (
        positional[: len(old_positional)] == old_positional
        and all(each in others for each in old_keywords)
        and all("=" in each or "*" in each for each in others if each not in old_keywords)
    )


def keeps_the_promise(old_line, new_line):
    old, new = LINE.fullmatch(old_line), LINE.fullmatch(new_line)
    return old["rest"] == new["rest"] and takes_the_same_calls(old["parameters"], new["parameters"])


@pytest.mark.parametrize("release", RELEASES)
def test_list_of_a_release_never_changes(release):
    assert hashlib.sha256(list_of(release).read_bytes()).hexdigest()[:16] == RELEASES[release]


@pytest.mark.parametrize(
    ("release", "module"),
    [(release, module) for release in RELEASES for module in TOOL["listed"](list_of(release))],
)
def test_released_names_take_the_same_calls(release, module):
    if TOOL["lacks_extra"](module):
        pytest.skip("its extra is not installed")
    current = {LINE.fullmatch(line)["path"]: line for line in TOOL["lines_of"](module)[1:]}
    broken = []
    for line in TOOL["listed"](list_of(release))[module][1:]:
        now = current.get(LINE.fullmatch(line)["path"])
        if now is None or not keeps_the_promise(line, now):
            broken.append((line, now))
    assert broken == []


@pytest.mark.parametrize(
    ("new", "is_kept"),
    [
        ("f(x, shape=[1, 2], *, name=None) -> y", True),
        ("f(x, shape=[1, 2], more=0, *, name=None, other='') -> y", True),
        ("f(x, shape=[1, 2], more=0, name=None) -> y", True),
        ("f(x, more=0, shape=[1, 2], *, name=None) -> y", False),
        ("f(x, shape=[1, 3], *, name=None) -> y", False),
        ("f(input, shape=[1, 2], *, name=None) -> y", False),
        ("f(x, *, shape=[1, 2], name=None) -> y", False),
        ("f(x, shape=[1, 2], *, name=None, needed) -> y", False),
        ("f(x, shape=[1, 2]) -> y", False),
        ("f(x, shape=[1, 2], *, name=None) -> z", False),
    ],
)
def test_a_name_may_gain_optional_arguments_and_nothing_else(new, is_kept):
    assert keeps_the_promise("f(x, shape=[1, 2], *, name=None) -> y", new) == is_kept
