import copy
import pickle
import threading

import pytest

import tfops


def names(variables):
    return [each.name.removesuffix(":0") for each in variables]


@pytest.mark.parametrize(
    ("cls", "name"), [("Dense", "dense"), ("MyMLPBlock", "my_mlp_block"), ("Conv2D", "conv2_d")]
)
def test_name_defaults_to_the_class_in_snake_case(lib, cls, name):
    assert type(cls, (lib.Module,), {})().name == name


@pytest.mark.parametrize("name", ["", "a b", "2nd", "a/b", "é"])
def test_name_must_be_an_identifier(lib, name):
    with pytest.raises(ValueError, match="name"):
        lib.Module(name)


def test_own_variables_come_first_by_attribute_and_each_once(lib):
    outer, inner, deep, last = (lib.Module(name) for name in ("outer", "inner", "deep", "last"))
    outer.z = lib.Variable(0, name="z")
    outer.a = [inner, {"y": lib.Variable(0, False, name="y"), "x": (lib.Variable(0, name="x"),)}]
    outer.b, inner.parent, inner.child = last, outer, deep
    inner.shared, inner._own = outer.z, lib.Variable(0, name="own")
    deep.v, last.v = lib.Variable(0, name="deep"), lib.Variable(0, name="last")
    assert names(outer.variables) == ["x", "y", "z", "own", "deep", "last"]
    assert names(outer.trainable_variables) == ["x", "z", "own", "deep", "last"]
    assert names(outer.non_trainable_variables) == ["y"]
    assert outer.submodules == (inner, last, deep)


def test_attribute_that_cannot_be_searched_is_named(lib):
    module = lib.Module()
    module.mixed = {1: 0, "a": 0}
    with pytest.raises(ValueError, match="mixed"):
        _ = module.variables


def test_module_with_traced_methods_makes_its_variables_in_its_scope(lib):
    class Scale(lib.Module):
        weight = None

        @lib.function
        @lib.Module.with_name_scope
        def __call__(self, x):
            if self.weight is None:
                self.weight = lib.Variable(2.0, name="weight")
            return self.weight * x

        @lib.function
        def twice(self, x):
            return self(self(x))

    with lib.name_scope("net"):
        module = Scale()
    with lib.GradientTape() as tape:
        y = module.twice(lib.constant(3.0))
    assert module.name_scope.name == "net/scale/"
    assert names(module.variables) == ["net/scale/weight"]
    assert list(map(float, tape.gradient(y, module.trainable_variables))) == [12]


def test_scopes_nest_restart_and_end(lib):
    with lib.name_scope("a") as first, lib.name_scope("b") as second:
        nested = lib.Variable(0)
        with lib.name_scope(first), lib.name_scope("c") as restarted:
            assert (first, second, restarted) == ("a/", "a/b/", "a/c/")
        with lib.name_scope(""):
            bare = lib.Variable(0, name="bare")
    assert names([nested, bare, lib.Variable(0)]) == ["a/b/Variable", "bare", "Variable"]


def test_trace_starts_outside_all_scopes(lib):
    seen = []

    @lib.function
    def body(x):
        with lib.name_scope("inner"):
            seen.append(lib.add(x, x, name="twice").name)

    with lib.name_scope("outer"):
        body(lib.constant(1.0))
    assert seen == ["inner/twice:0"]


def test_scope_holds_for_its_own_thread(lib):
    made = []
    with lib.name_scope("main"):
        thread = threading.Thread(target=lambda: made.append(lib.Variable(0)))
        thread.start()
        thread.join()
    assert names(made) == ["Variable"]


def test_name_of_a_scope_must_be_a_string(lib):
    with pytest.raises(ValueError, match="string"):
        lib.name_scope(None)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_copy_of_a_module_keeps_its_names_in_any_scope(clone):
    module = tfops.Module("first")
    with module.name_scope:
        module.weight = tfops.Variable(1.0, name="weight")
    with tfops.name_scope("other"):
        twin = clone(module)
    assert (twin.name_scope.name, names(twin.variables)) == ("first/", ["first/weight"])
    assert twin.weight is not module.weight
