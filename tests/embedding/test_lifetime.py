"""`admit_after` and `steps_to_live`."""

import copy
import pickle

import numpy as np
import pytest
from embedding_helpers import KEY_DTYPES, contents, create, keys_for, train, whole_state

import tfops
from tfops._embedding.features import pool_features, step_features
from tfops._native.embedding import Bags
from tfops._ops.tables.embedding_rows import Access
from tfops.lookup import EmbeddingTable
from tfops.optimizers import SGD, Ftrl, RowwiseAdagrad


def counting_table(dtype="int64", dim=1, **options):
    """A row counts the gradients that `step` has applied to it."""
    return EmbeddingTable(dtype, dim, initializer="zeros", optimizer=SGD(1), **options)


def step(table, keys):
    table.apply_gradients(tfops.IndexedSlices(-np.ones((len(keys), table.dim), np.float32), keys))


def record_evictions(table):
    left = []
    table.on_evict = lambda keys, rows: left.extend(
        zip(keys.numpy().tolist(), rows.numpy().tolist(), strict=True)
    )
    return left


def test_key_gets_its_row_in_its_nth_step_however_often_it_comes_in_one():
    table = counting_table(admit_after=3)
    for keys in ([1, 1, 1, 2], [3], [1, 2]):
        create(table, keys)
        with tfops.GradientTape():
            table.lookup([keys], "sum")
        step(table, keys)
        assert contents(table) == {}
    step(table, [1, 3, 1])
    assert contents(table) == {1: [2]}


def test_waiting_key_gives_its_first_row():
    table, plain = (EmbeddingTable("int64", 4, optimizer=SGD(1), admit_after=n) for n in (2, None))
    step(table, [5])
    np.testing.assert_array_equal(create(table, [5]), plain[[5]])
    for each in (table, plain):
        step(each, [5])
    assert contents(table) == contents(plain)


def test_row_leaves_once_it_has_had_no_gradient_for_that_long():
    table = counting_table(steps_to_live=2)
    left = record_evictions(table)
    step(table, [9, 1, 4])
    step(table, [4])
    create(table, [1, 9])
    assert left == []
    step(table, [])
    assert (left, contents(table)) == ([(1, [1]), (9, [1])], {4: [2]})
    step(table, [4])
    assert contents(table) == {4: [3]}


class Model:
    """A `counting_table` in plain Python. Its rows are in order of use."""

    def __init__(self, max_size=None, admit_after=None, steps_to_live=None):
        self.max_size, self.admit_after, self.steps_to_live = max_size, admit_after, steps_to_live
        self.rows, self.written, self.counts, self.left, self.steps = {}, {}, {}, [], 0

    def drop(self, keys):
        self.left += [(key, [self.rows.pop(key)]) for key in keys]

    def bound(self):
        self.drop(list(self.rows)[: -self.max_size] if self.max_size else [])

    def step(self, keys):
        self.steps += 1
        for key in dict.fromkeys(keys):
            if key not in self.rows:
                self.counts[key] = self.counts.get(key, 0) + 1
                if self.counts[key] < (self.admit_after or 1):
                    continue
                del self.counts[key]
            self.rows[key], self.written[key] = self.rows.get(key, 0) + keys.count(key), self.steps
        oldest = self.steps - (self.steps_to_live or np.inf)
        self.drop(sorted(key for key in self.rows if self.written[key] <= oldest))
        self.bound()

    def insert(self, keys):
        self.remove(keys)
        for key in keys:
            self.rows.pop(key, None)
            self.rows[key], self.written[key] = 100, self.steps
        self.bound()

    def remove(self, keys):
        for key in keys:
            self.rows.pop(key, None)
            self.counts.pop(key, None)


@pytest.mark.parametrize("dtype", KEY_DTYPES)
@pytest.mark.parametrize(
    "options",
    [
        {"admit_after": 1},
        {"admit_after": 3},
        {"admit_after": 18},
        {"steps_to_live": 1},
        {"steps_to_live": 6},
        {"admit_after": 2, "max_size": 20},
        {"admit_after": 2, "steps_to_live": 3, "max_size": 25},
    ],
    ids=str,
)
def test_random_calls_and_reloads_agree_with_a_model(dtype, options, tmp_path):
    table, model = counting_table(dtype, **options), Model(**options)
    left, random = record_evictions(table), np.random.default_rng(0)
    for turn in range(1, 200):
        keys = keys_for(random.integers(0, 90, random.integers(0, 50)), dtype)
        if turn % 17 == 0:
            table.insert(keys[:9], np.full((len(keys[:9]), 1), 100))
            model.insert(keys[:9].tolist())
        elif turn % 13 == 0:
            table.remove(keys[:9])
            model.remove(keys[:9].tolist())
        else:
            step(table, keys)
            model.step(keys.tolist())
        if turn % 40 == 0:
            table.save(tmp_path / "table")
            handler = table.on_evict
            table = tfops.lookup.load(tmp_path / "table") if turn % 80 else copy.copy(table)
            table.on_evict = handler
        assert contents(table) == {key: [row] for key, row in model.rows.items()}
    assert left == model.left
    assert len(table._store()[1].get("waiting", [])) == len(model.counts)


@pytest.mark.parametrize("optimizer", [RowwiseAdagrad(0.1), Ftrl(0.1, beta=1)], ids=repr)
@pytest.mark.parametrize("dtype", KEY_DTYPES)
def test_training_resumes_exactly(dtype, optimizer, tmp_path):
    options = {"max_size": 12, "admit_after": 3, "steps_to_live": 5}
    table = EmbeddingTable(dtype, 3, optimizer=optimizer, **options)
    train(table, 15)
    table.save(tmp_path / "table")

    def future(each):
        left = record_evictions(each)
        return train(each, 25, first=15), left, list(contents(each)), whole_state(each)

    twins = tfops.lookup.load(tmp_path / "table"), pickle.loads(pickle.dumps(table))
    expected = future(table)
    assert expected[1]
    assert [future(twin) for twin in twins] == [expected] * 2


@pytest.mark.parametrize("admit_after", [2, 4])
def test_under_one_key_in_a_hundred_gets_in_early_on_a_long_stream_of_new_keys(admit_after):
    """Two million keys come once. Beside them, some come one step too few, and some just enough."""
    table, batch = counting_table(admit_after=admit_after), 20_000
    for turn in range(100):
        new = np.arange(turn * batch, (turn + 1) * batch)
        nearly = -1 - np.arange(turn * 500, (turn + admit_after - 1) * 500)
        enough = 2**40 + np.arange(turn * 500, (turn + admit_after) * 500)
        step(table, np.concatenate([new, nearly, enough]))
        if turn % 33 == 0:
            assert np.mean(table.contains(new)) < 0.01 > np.mean(table.contains(nearly))
    due = 2**40 + np.arange((admit_after - 1) * 500, 100 * 500)
    assert np.all(table.contains(due))
    assert int(table.size()) - len(due) < 50


def test_counts_outlast_the_removal_of_their_neighbours():
    table, keys = counting_table(admit_after=3), np.arange(300_000)
    step(table, keys)
    table.remove(keys[keys % 8 > 0])
    for _ in range(2):
        step(table, keys[::4])
    np.testing.assert_array_equal(table.contains(keys), keys % 8 == 0)


def test_ages_and_counts_outlast_the_shrinking_of_the_table():
    table = counting_table(dim=256, admit_after=2, steps_to_live=3)
    table.insert(np.arange(9000), np.zeros((9000, 256), np.float32))
    for keys in ([1, 2, -1], [2, 3], [4]):
        step(table, keys)
    assert sorted(contents(table)) == [1, 2, 3, 4]
    step(table, [-1])
    assert sorted(contents(table)) == [-1, 2, 3, 4]
    step(table, [])
    assert sorted(contents(table)) == [-1, 4]


def test_features_that_share_a_table_count_as_one_step(every_kernel):
    table, plain = counting_table(admit_after=2, steps_to_live=1), counting_table()
    left, keys = record_evictions(plain), np.arange(5000)
    tables = [table._rows, plain._rows, table._rows]
    for wanted, used in [([], keys), (keys[:3000], keys[:3000]), (keys[2000:], keys[2000:])]:
        bags = [Bags(tfops.constant(used), 0, keep=True) for _ in tables]
        pool_features(tables, bags, Access.CREATE)
        step_features(tables, bags, [tfops.constant([-1.0])] * 3)
        assert sorted(contents(table)) == list(wanted)
    assert (table[[2999, 3000]].numpy().tolist(), int(plain.size()), left) == ([[4], [2]], 5000, [])


def test_pooled_steps_hand_expired_rows_to_on_evict():
    table = counting_table(steps_to_live=1)
    left = record_evictions(table)
    for key in (7, 8):
        bags = Bags(tfops.constant(np.array([key])), 0)
        step_features([table._rows], [bags], [tfops.constant([-1.0])])
    assert left == [(7, [1])]


@pytest.mark.parametrize("name", ["admit_after", "steps_to_live"])
def test_settings_are_checked_and_shown(name):
    for wrong, error in [(0, ValueError), (2**63, ValueError), (1.5, TypeError)]:
        with pytest.raises(error, match=f"`{name}`"):
            counting_table(**{name: wrong})
    table = counting_table(**{name: 7})
    assert (getattr(table, name), getattr(counting_table(), name)) == (7, None)
    assert f"{name}=7" in repr(table)
