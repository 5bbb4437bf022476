import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from support import RawTable

import tfops
from tfops._native import tables

KEYS = {
    "int32": st.integers(0, 40) | st.sampled_from([-(2**31), 2**31 - 1]),
    "int64": st.integers(0, 40) | st.sampled_from([-(2**63), 2**63 - 1, 2**32]),
    # Around the lengths where a key moves to the next word, and out of its slot.
    "string": st.builds(
        lambda length, last: b"\0" * length + last,
        st.sampled_from([0, 7, 8, 15, 22, 23, 24, 100]),
        st.sampled_from([b"", b"\0", b"a", b"\xff"]),
    ),
}
VALUES = {"int64": st.integers(-5, 5), "int8": st.integers(-5, 5), "string": st.binary(max_size=90)}


@pytest.fixture(params=["random", "colliding"])
def secret(request):
    """With this secret every key has one home, and 0 is the key that looks like an empty slot."""
    tables.fix_secret([0, 0, 0, 0] if request.param == "colliding" else None)
    yield
    tables.fix_secret(None)


@pytest.mark.parametrize(
    ("kind", "key_dtype", "value_dtype", "width"),
    [
        ("mutable", "int64", "int64", None),
        ("mutable", "string", "string", None),
        ("vector", "int32", "int8", 3),
        ("vector", "string", "int64", 5),
        ("dense", "int64", "string", 2),
        ("dense", "string", "int8", None),
    ],
)
def test_table_behaves_as_a_dict(secret, kind, key_dtype, value_dtype, width):
    keys, values = KEYS[key_dtype], VALUES[value_dtype]
    attrs = {}
    if width:
        values, attrs = st.lists(values, min_size=width, max_size=width), {"value_shape": [width]}

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.table, self.model = RawTable(tfops, kind, key_dtype, value_dtype, **attrs), {}

        @rule(pairs=st.lists(st.tuples(keys, values), min_size=1, max_size=30))
        def insert(self, pairs):
            self.table.insert(*zip(*pairs, strict=True))
            self.model.update(pairs)

        @rule(batch=st.lists(keys, max_size=20))
        def remove(self, batch):
            self.table.remove(batch)
            self.model = {key: value for key, value in self.model.items() if key not in batch}

        @rule(batch=st.lists(keys, max_size=20), default=values)
        def find(self, batch, default):
            batch += self.model
            found = self.table.find(batch, default).numpy().tolist()
            assert found == [self.model.get(key, default) for key in batch]

        @rule()
        def move_to_a_new_table(self):
            exported = self.table.export()
            self.table = RawTable(tfops, kind, key_dtype, value_dtype, **attrs)
            self.table.import_(*exported)

        @invariant()
        def sizes_agree(self):
            assert self.table.size() == len(self.model)

        def teardown(self):
            del self.table

    run_state_machine_as_test(Machine, settings=settings(max_examples=15, stateful_step_count=20))


@pytest.mark.parametrize("key_dtype", ["int32", "int64", "string"])
def test_large_batches_on_every_kernel(every_kernel, key_dtype):
    random = np.random.default_rng(1)

    def draw(count):
        numbers = random.integers(0, 150_000, count).tolist()
        return [b"%0*d" % (n % 40, n) for n in numbers] if key_dtype == "string" else numbers

    table, model = RawTable(tfops, "mutable", key_dtype), {}
    for _ in range(3):
        keys, values, gone = draw(50_000), random.integers(0, 2**62, 50_000), draw(30_000)
        table.fill(keys, values).remove(gone)
        model.update(zip(keys, values.tolist(), strict=True))
        for key in gone:
            model.pop(key, None)
    frozen = RawTable(tfops, "static", key_dtype).fill(*table.export())
    assert table.as_dict() == frozen.as_dict() == model
    queries = draw(70_001)
    expected = [model.get(key, -1 - position) for position, key in enumerate(queries)]
    for each in (table, frozen):
        assert each.find(queries, -1 - np.arange(70_001)).numpy().tolist() == expected


@pytest.mark.parametrize("one_in", [2, 8, 9, 300])
def test_long_keys_among_short_ones_keep_their_order(every_kernel, secret, one_in):
    random = np.random.default_rng(one_in)
    numbers = random.integers(0, 200, 1500).tolist()
    keys = [
        b"%0*d" % (1 if i % one_in else 30, n % 20 if i % 3 else n) for i, n in enumerate(numbers)
    ]
    last_wins = RawTable(tfops, "mutable", "string").fill(keys, np.arange(len(keys)))
    assert last_wins.as_dict() == {key: i for i, key in enumerate(keys)}
    assert last_wins.size() == len(set(keys))

    # Every key is repeated with another value, and the first of those is a long one.
    distinct = list(dict.fromkeys(keys))
    with pytest.raises(tfops.errors.FailedPreconditionError, match=f"0 and {len(distinct)} of"):
        RawTable(tfops, "static", "string").fill(2 * distinct, np.arange(2 * len(distinct)))


@pytest.mark.parametrize("width", [1, 2, 3, 5, 8, 9, 31, 32, 33, 100, 513])
def test_rows_of_every_width(every_kernel, width):
    rows = np.random.default_rng(width).integers(0, 256, (3000, width), np.uint8)
    table = RawTable(tfops, "vector", "int64", "uint8", value_shape=[width])
    table.insert(np.arange(1, 3000), rows[1:])
    queries = np.arange(30_000) % 3000
    np.testing.assert_array_equal(table.find(queries, rows[0]), rows[queries])
