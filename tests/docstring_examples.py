"""Runs the examples in a docstring of TensorFlow's on both libraries, a statement at a time."""

import ast
import builtins
import collections
import doctest
import functools
import math
import re
import textwrap
import types

import numpy as np

import tfops

FENCED = re.compile(r"^ *```(?:python)?\n(.*?)^ *```", re.M | re.S)


def statements_of(docstring):
    """Each statement, and whether the docstring says that it fails."""
    examples = doctest.DocTestParser().get_examples(docstring.replace("```", "\n"))
    sources = [(each.source, each.exc_msg is not None) for each in examples]
    sources += [(textwrap.dedent(block), False) for block in FENCED.findall(docstring)]
    for source, fails in sources:
        try:
            statements = ast.parse(source).body
        except SyntaxError:  # A formula, or a sketch.
            continue
        yield from ((e, fails) for e in statements if ast.unparse(e) != "import tensorflow as tf")


class WithRandom:
    """A library whose `random` is NumPy's, so that both draw the same inputs."""

    def __init__(self, lib):
        def drawing(draw):
            def tensor(shape, *bounds, dtype="float32", seed=None, **named):
                values = draw(tuple(np.asarray(shape)), *bounds, **named)
                return lib.cast(lib.constant(values), dtype)

            return tensor

        numbers = np.random.default_rng(0)
        self._lib = lib
        self.random = types.SimpleNamespace(
            normal=drawing(lambda size, mean=0, stddev=1: numbers.normal(mean, stddev, size)),
            uniform=drawing(lambda size, minval=0, maxval=1: numbers.uniform(minval, maxval, size)),
        )

    def __getattr__(self, name):
        return getattr(self._lib, name)


def lacking_name(statement):
    """The first name under `tf` that the statement uses and tfops does not offer."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Import | ast.ImportFrom) and "tensorflow" in ast.unparse(node):
            return ast.unparse(node)
        if isinstance(node, ast.Attribute) and re.fullmatch(r"tf[.\w]+", path := ast.unparse(node)):
            try:
                functools.reduce(getattr, path.split(".")[1:], WithRandom(tfops))
            except AttributeError:
                return path
    return None


def assigned_names(statement):
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return [node.id for node in names if isinstance(node.ctx, ast.Store)]


def plain(value):
    """Lists, arrays and scalars that say all that can be compared."""
    if hasattr(value, "nested_row_splits"):
        return ["ragged", plain(value.flat_values), [e.numpy() for e in value.nested_row_splits]]
    if hasattr(value, "dense_shape"):
        return [type(value).__name__, plain(value.indices), plain(value.values)]
    if hasattr(value, "dtype") and hasattr(value, "shape") and not hasattr(value, "tobytes"):
        try:
            elements = np.asarray(value.numpy())
        except Exception:  # It is traced, a spec or a handle.
            elements = None
        return [value.dtype.name, plain(value.shape), elements]
    if type(value).__name__ == "TensorShape":
        return ["shape", None if value.rank is None else value.as_list()]
    if type(value).__name__ == "DType":
        return value.name
    if isinstance(value, dict):
        return [[plain(key), plain(each)] for key, each in value.items()]
    if isinstance(value, list | tuple):
        return [*getattr(value, "_fields", ()), *map(plain, value)]
    is_plain = isinstance(value, np.ndarray | np.generic | int | float | complex | str | bytes)
    return value if is_plain else None


def agree(ours, theirs):
    if isinstance(ours, list) or isinstance(theirs, list):
        is_alike = type(ours) is type(theirs) and len(ours) == len(theirs)
        return is_alike and all(map(agree, ours, theirs))
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    if ours.shape != theirs.shape:
        return False
    if ours.dtype.kind in "fc" and theirs.dtype.kind in "fc":
        return np.allclose(ours, theirs, rtol=1e-5, atol=1e-6, equal_nan=True)
    if ours.dtype == object and ours.ndim:  # Its elements may be arrays.
        return all(map(agree, ours.flat, theirs.flat))
    return ours.tolist() == theirs.tolist()


class Reader:
    """Follows one docstring with one library."""

    def __init__(self, lib, name, subject):
        self.printed = []
        self.names = {"tf": WithRandom(lib), "np": np, "math": math, "collections": collections}
        self.names["print"] = lambda *values, **_: self.printed.append(plain(values))
        self.names["bitwise_ops"] = lib.bitwise
        if not hasattr(builtins, name):
            self.names[name] = subject

    def run(self, statement):
        """What the statement gives, prints and assigns, or else its error."""
        self.printed = []
        np.random.seed(0)
        try:
            if isinstance(statement, ast.Expr):
                result = eval(ast.unparse(statement), self.names)
            else:
                result = exec(ast.unparse(statement), self.names)
            made = [self.names.get(name) for name in assigned_names(statement)]
            return [plain(result), self.printed, plain(made)]
        except Exception as error:
            self.forget(statement)
            return error

    def forget(self, statement):
        """Later statements must not take an older value for what this one would have made."""
        for name in assigned_names(statement):
            self.names.pop(name, None)


def verdicts(docstring, ours, theirs):
    """Yields a verdict on each statement, with the details.

    It "agrees", "differs", uses a name that tfops "lacks", or "follows" from one that differs.
    """
    for statement, fails in statements_of(docstring):
        if lacking := lacking_name(statement):
            # TensorFlow does not run it either, since it might change a setting for good.
            ours.forget(statement), theirs.forget(statement)
            yield "lacks", lacking
            continue
        expected = theirs.run(statement)
        if isinstance(expected, NameError if fails else Exception):  # It is only a sketch.
            ours.forget(statement)
            continue
        found = ours.run(statement)
        if isinstance(found, NameError):
            yield "follows", ast.unparse(statement)
            continue
        if isinstance(expected, Exception) or isinstance(found, Exception):
            is_same = type(found).__name__ == type(expected).__name__
        else:
            is_same = agree(found, expected)
        details = f"{ast.unparse(statement)}\n  tfops: {found!r}\n  TensorFlow: {expected!r}"
        yield "agrees" if is_same else "differs", details
