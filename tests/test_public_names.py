"""What is public today. tests/public_names.txt lists it, so that a review sees each new name."""

import importlib
import inspect
import runpy
from types import ModuleType

import pytest
from support import ROOT, run_script

import tfops

TOOL = runpy.run_path(str(ROOT / "tools" / "write_public_names.py"))
MODULES = TOOL["public_modules"]()


@pytest.fixture(params=MODULES)
def module(request):
    if TOOL["lacks_extra"](request.param):
        pytest.skip("its extra is not installed")
    return importlib.import_module(request.param)


def test_public_modules_are_the_listed_ones():
    assert list(TOOL["listed"]()) == MODULES


def test_list_of_names_is_up_to_date(module):
    found, listed = TOOL["lines_of"](module.__name__), TOOL["listed"]()[module.__name__]
    assert found == listed, "make new names private, or run tools/write_generated.py"


def test_module_offers_exactly_its_all(module):
    assert {name for name in dir(module) if not name.startswith("__")} == set(module.__all__)


def test_module_leaks_nothing_that_it_imported(module):
    submodules = {name.removeprefix(f"{module.__name__}.") for name in MODULES}
    found = {name for name in vars(module) if not name.startswith("_")}
    assert found - submodules <= set(module.__all__)


def test_list_has_what_is_reached_without_a_name():
    listed = {line for lines in TOOL["listed"]().values() for line in lines}
    assert listed >= {
        "tfops.<run command>.batch_size is --batch-size",
        "tfops.saved_model.<table>.resource_handle",
        "tfops.subbyte.QuantizedBlocks.scale",
        "tfops.train.Example.features",
    }


def test_cast_is_also_among_the_dtypes(lib):
    assert lib.dtypes.cast is lib.cast


# Each is tried in a process of its own, since naming a class would publish it.
REACHED_WITHOUT_A_NAME = [
    "tf.constant(1).ref()",
    "tf.function(abs)",
    "tf.function(abs).get_concrete_function(1)",
    "tf.function(abs).get_concrete_function(1).structured_outputs",
    "tf.raw_ops.Unique(x=[1])",
    "tf.unique([1])",
    "tf.ragged.constant([[1], []])",
    "tf.sparse.bincount([1])",
    "tf.Module().name_scope",
    "tf.config.list_logical_devices()[0]",
    "gradient_of_gather()",
    "number_in_a_loop()",
]


@pytest.mark.parametrize("source", REACHED_WITHOUT_A_NAME)
def test_class_that_users_reach_without_naming_it_bears_a_public_path(source):
    script = f"""
        import tfops as tf

        def gradient_of_gather():
            rows = tf.Variable([1.0])
            with tf.GradientTape() as tape:
                picked = tf.gather(rows, [0])
            return tape.gradient(picked, rows)

        def number_in_a_loop():
            seen = []
            tf.while_loop(lambda i: seen.append(i) or False, abs, [0])
            return seen[0]

        print(type({source}).__module__)
    """
    assert run_script(script).stdout.strip() in MODULES


def test_classes_and_functions_bear_a_public_path(module):
    for value in filter(callable, (getattr(module, name) for name in module.__all__)):
        if value.__module__.startswith("tfops"):
            assert value.__module__ in MODULES
            assert getattr(importlib.import_module(value.__module__), value.__qualname__) is value


def test_submodules_and_op_families_load_at_their_first_use():
    run_script("""
        import sys
        import tfops
        from tfops._dispatch.registry import declared

        assert not declared and "Unique" in dir(tfops.raw_ops)
        assert tfops.raw_ops.Unique(x=[1, 1]).y.shape == [1] and "While" not in declared
        assert "lookup" in dir(tfops) and "tfops.lookup" not in sys.modules
        assert tfops.lookup.StringLookup(vocabulary=["ash"])("ash") == 1
        from tfops import *
        assert subbyte is sys.modules["tfops.subbyte"] and not hasattr(tfops, "colour")
        assert not sys.modules.keys() & {"onnx", "ray"}
    """)


def test_objects_that_tfops_makes_say_how_to_get_one():
    makers = {
        tfops.cluster.Membership: "join",
        tfops.context.Context: r"context\(\)",
        tfops.optimizers.Optimizer: "SGD",
    }
    for cls, maker in makers.items():
        with pytest.raises(TypeError, match=maker):
            cls()


def namesakes(path, ours, theirs):
    """The functions and methods that both libraries have."""
    is_module = isinstance(ours, ModuleType)
    for name in ours.__all__ if is_module else dir(ours):
        if (is_module or name == "__init__" or name[0] != "_") and hasattr(theirs, name):
            pair = getattr(ours, name), getattr(theirs, name)
            if isinstance(pair[0], ModuleType | type):
                yield from namesakes(f"{path}.{name}", *pair)
            elif (
                inspect.isfunction(pair[0]) or inspect.ismethod(pair[0]) or hasattr(pair[0], "_op")
            ):
                yield f"{path}.{name}", *pair


# These follow PyTorch, take keywords alone, or make the object in another way.
NOT_COMPARED = ("tf.optimizers.", "tf.raw_ops.", "tf.RaggedTensor.__init__")
OWN_KEYWORDS = {"custom_objects", "mmap", "signatures", "skip_lines"}
OTHER_DEFAULTS = {
    "tf.cond": {"true_fn", "false_fn"},
    "tf.custom_gradient": {"f"},
    "tf.errors.OpError.__init__": {"error_code"},
    "tf.function": {"autograph"},
    "tf.math.logical_xor": {"name"},
    "tf.Variable.__init__": {"initial_value"},
}


@pytest.mark.tensorflow
def test_arguments_have_tensorflows_names_order_and_defaults(tensorflow):
    found = [e for e in namesakes("tf", tfops, tensorflow) if not e[0].startswith(NOT_COMPARED)]
    assert len(found) > 200
    other_defaults = {}
    for path, *pair in found:
        ours, theirs = (inspect.signature(each).parameters for each in pair)
        positional = [name for name, each in ours.items() if each.kind is not each.KEYWORD_ONLY]
        assert positional == list(theirs)[: len(positional)], path
        for name, parameter in ours.items():
            if name in OWN_KEYWORDS or (name not in theirs and "kwargs" in theirs):
                continue
            if repr(parameter.default) != repr(theirs[name].default):
                other_defaults.setdefault(path, set()).add(name)
    assert other_defaults == OTHER_DEFAULTS


ARRAY_MODULES = ("tf", "tf.bitwise", "tf.debugging", "tf.linalg", "tf.math", "tf.nn")
# `layout` is for DTensor, and `var` for assigning to a slice.
LACKING_ARGUMENTS = {
    **{f"tf.{name}": {"layout"} for name in ("fill", "ones", "ones_like", "zeros", "zeros_like")},
    "tf.strided_slice": {"var"},
}


@pytest.mark.tensorflow
def test_array_functions_take_all_of_tensorflows_arguments(tensorflow):
    lacking = {}
    for path, *pair in namesakes("tf", tfops, tensorflow):
        ours, theirs = (inspect.signature(each).parameters.keys() for each in pair)
        missing = {
            name for name in theirs - ours if not name.startswith(("experimental", "kwargs"))
        }
        if missing and path.rpartition(".")[0] in ARRAY_MODULES:
            lacking[path] = missing
    assert lacking == LACKING_ARGUMENTS


@pytest.mark.tensorflow
def test_function_has_every_alias_that_it_has_in_tensorflow(tensorflow):
    paths_of = {}
    for module in ARRAY_MODULES:
        ours, theirs = (eval(module, {"tf": lib}) for lib in (tfops, tensorflow))
        for name, function in inspect.getmembers(theirs, inspect.isfunction):
            paths_of.setdefault(function, {})[f"{module}.{name}"] = getattr(ours, name, None)
    assert [list(found) for found in paths_of.values() if len(set(found.values())) > 1] == []
