"""Imports run one way, in Python and in Cython."""

import collections
import re

import pytest
from support import ROOT

PACKAGE = ROOT / "tfops"
# A package imports only itself and those before it. Public modules come after them all.
ORDER = [
    *("_base", "_native", "_values", "_dispatch", "_graph", "_tasks", "_ops"),
    *("_tensors", "_transforms", "_storage", "_checkpoint", "_saved_model", "_embedding"),
    "_command",
]
IMPORT = re.compile(
    r"^\s*(?:from tfops\.(\w+)|c?import tfops\b\.?(\w*)|from tfops c?import \(?\s*(\w+))", re.M
)


def rank_of(part):
    return ORDER.index(part) if part in ORDER else len(ORDER)


def upward_imports(part, source):
    imported = ["".join(groups) for groups in IMPORT.findall(source)]
    return [each for each in imported if rank_of(each) > rank_of(part)]


@pytest.mark.parametrize("part", ORDER)
def test_package_imports_only_those_before_it(part):
    paths = [path for path in (PACKAGE / part).rglob("*") if path.suffix[:2] == ".p"]
    sources = {path.name: path.read_text("utf-8") for path in paths if path.suffix != ".pyc"}
    found = {name: upward_imports(part, source) for name, source in sources.items()}
    assert sources
    assert {name: parts for name, parts in found.items() if parts} == {}


@pytest.mark.parametrize(
    "line",
    [
        "from tfops._graph.tracing import Trace",
        "    from tfops._ops cimport things",
        "import tfops._ops.arrays",
        "import tfops",
        "from tfops import lookup",
        "from tfops.errors import OpError",
    ],
)
def test_every_form_of_import_is_seen(line):
    assert len(upward_imports("_native", line)) == 1


def test_top_holds_public_modules_and_the_listed_packages():
    private = {path.name for path in PACKAGE.glob("_*") if not path.name.startswith("__")}
    assert private == set(ORDER)


def shared_names(source):
    """The full names of the C++ types and constants that a file shares with the linker."""
    namespaces = []
    for line in source.splitlines():
        if opening := re.match(r"namespace ?([\w:]*) \{$", line):
            namespaces.append(opening[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif "" not in namespaces:
            kind = r"(?:struct|class|union|enum class|enum) (?:alignas\(\w+\) )?"
            a_type = re.match(kind + r"([\w:]+) [^;]*\{", line)
            if defined := a_type or re.match(r"inline constexpr [^(=]* (\w+) =", line):
                yield "::".join([*namespaces, defined[1]])


def test_no_two_cpp_definitions_have_one_name():
    """The linker would silently give one the other's destructor, or its `std::vector`."""
    files = collections.defaultdict(list)
    for path in [*ROOT.glob("csrc/**/*.h"), *ROOT.glob("csrc/**/*.cc")]:
        for name in shared_names(path.read_text()):
            files[name].append(path.name)
    assert files["tfops::Tensor"] == ["tensor.h"]
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}
