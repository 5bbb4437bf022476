"""Embedding tables go to and from their files in pieces."""

import json
import pickle
import threading
from pathlib import Path

import numpy as np
import pytest
from embedding_helpers import KEY_DTYPES, contents, keys_for, version_2_table, whole_state
from support import IS_LINUX_BUILD, run_script

import tfops
from tfops import errors, lookup
from tfops._storage import stored_table, streamed_table
from tfops.optimizers import SGD, RowwiseAdagrad

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.safetensors"


def metadata_of(path):
    content = path.read_bytes()
    return json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])["__metadata__"]


def test_version_2_file_and_pickle_keep_opening():
    pickled = pickle.loads((STORED / "v2" / "embedding.pickle").read_bytes())
    for table in (lookup.load(STORED / "v2" / "embedding.safetensors"), pickled):
        assert whole_state(table) == whole_state(version_2_table())
        for keys in ([0, 1], [1], [1]):
            table.apply_gradients(tfops.IndexedSlices(np.zeros((len(keys), 2)), keys))
        assert contents(table) == {1: [0, 0], 3: [pytest.approx(-0.5 - 0.5**1.5)] * 2}


def test_only_a_table_that_needs_version_2_is_written_in_it(path):
    old = STORED / "v1" / "embedding.safetensors"
    lookup.load(old).save(path)
    assert metadata_of(path) == metadata_of(old)
    assert b'"version":"1"' in pickle.dumps(lookup.load(old))
    for name in ("admit_after", "steps_to_live"):
        table = lookup.EmbeddingTable("int32", 1, **{name: 2})
        table.save(path)
        assert metadata_of(path)["version"] == "2"
        assert b'"version":"2"' in pickle.dumps(table)
        assert whole_state(lookup.load(path)) == whole_state(table)


@pytest.mark.parametrize("dtype", KEY_DTYPES)
def test_table_of_many_pieces_comes_back_whole_and_in_order(dtype, path, monkeypatch):
    monkeypatch.setattr(streamed_table, "_PIECE_BYTES", 20_000)
    options = {"max_size": 9000, "admit_after": 2, "steps_to_live": 9}
    table = lookup.EmbeddingTable(dtype, 11, optimizer=RowwiseAdagrad(), **options)
    random = np.random.default_rng(0)
    for _ in range(4):
        keys = keys_for(random.integers(0, 6000, 3001), dtype)
        table.apply_gradients(tfops.IndexedSlices(random.random((3001, 11), np.float32), keys))
    table.save(path)
    loaded = lookup.load(path)
    assert whole_state(loaded) == whole_state(table)
    assert list(contents(loaded)) == list(contents(table))
    arrays = pytest.importorskip("safetensors.numpy").load_file(path)
    np.testing.assert_array_equal(arrays["values"], table.export()[1])


def test_save_beside_training_holds_the_table_of_one_step(path):
    table = lookup.EmbeddingTable("int64", 16, initializer="zeros", optimizer=SGD(1))
    gradient = tfops.IndexedSlices(-np.ones((20_000, 16), np.float32), np.arange(20_000))
    table.apply_gradients(gradient)
    is_done = threading.Event()

    def train():
        while not is_done.is_set():
            table.apply_gradients(gradient)

    trainer = threading.Thread(target=train)
    trainer.start()
    try:
        for _ in range(5):
            table.save(path)
            loaded = lookup.load(path)
            assert np.unique(loaded.export()[1]).tolist() == [loaded.steps]
    finally:
        is_done.set()
        trainer.join()


def test_cuts_and_flipped_bytes_are_data_loss(path):
    whole = (STORED / "v2" / "embedding.safetensors").read_bytes()
    for position in range(0, len(whole), 5):
        flipped = bytearray(whole)
        flipped[position] ^= 1 << position % 8
        for content in (whole[:position], flipped):
            path.unlink(missing_ok=True)  # Emptying a file waits for the disk.
            path.write_bytes(content)
            with pytest.raises(errors.DataLossError, match=r"table\.safetensors"):
                lookup.load(path)


@pytest.mark.parametrize(
    ("name", "wrong", "message"),
    [
        ("waiting", np.int64([2**24]), "count of 0"),
        ("waiting", np.int64([2]), "count of 2"),
        ("waiting", np.float32([1]), "int64 vector"),
        ("last_steps", np.int64([1, 4]), "has 4"),
        ("last_steps", np.int64([1, -1]), "has -1"),
        ("last_steps", np.int64([1]), "for each key"),
        ("keys", np.int64([1, 1]), "repeat"),
        ("keys", np.int64(1), "shape"),
        ("state", np.ones((2, 2), np.float32), "state"),
    ],
)
def test_parts_that_disagree_are_data_loss(name, wrong, message, path):
    settings, tensors = version_2_table()._store()
    tensors[name] = tfops.constant(wrong)
    path.write_bytes(b"".join(stored_table.encode("EmbeddingTable", settings, tensors, None, 2)))
    with pytest.raises(errors.DataLossError, match=message):
        lookup.load(path)


def test_file_that_is_cut_while_it_is_read_is_data_loss(path, monkeypatch):
    version_2_table().save(path)
    restore = lookup.EmbeddingTable._restore

    def cut_and_restore(table, stored):
        path.write_bytes(b"")
        restore(table, stored)

    monkeypatch.setattr(lookup.EmbeddingTable, "_restore", cut_and_restore)
    with pytest.raises(errors.DataLossError, match="changed while"):
        lookup.load(path)


def test_full_disk_leaves_the_old_file_whole(path):
    version_2_table().save(path)
    run_script(f"""
        import resource, signal, numpy as np, pytest, tfops
        table = tfops.lookup.EmbeddingTable("int64", 8)
        table.insert(np.arange(50_000), np.ones((50_000, 8), np.float32))
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        with pytest.raises(tfops.errors.ResourceExhaustedError, match="cannot write"):
            table.save({str(path)!r})
    """)
    assert list(path.parent.iterdir()) == [path]
    assert lookup.load(path).steps == 3


@pytest.mark.unsanitized("measures resident memory, which a sanitizer holds back")
@pytest.mark.unemulated("resets the peak of resident memory")
@pytest.mark.skipif(not IS_LINUX_BUILD, reason="other systems copy memory that grows")
def test_saving_and_loading_hold_no_second_copy(path):
    run_script(f"""
        import numpy as np, tfops
        from support import memory_bytes, peak_growth
        from tfops.lookup import EmbeddingTable, load
        table = EmbeddingTable("int64", 32, optimizer=tfops.optimizers.Adagrad())
        table.save({str(path)!r})
        load({str(path)!r})
        for keys in np.arange(300_000).reshape(100, -1):
            table.insert(keys, np.ones((len(keys), 32), np.float32))
        size = 300_000 * (256 + 20)
        assert peak_growth(lambda: table.save({str(path)!r}))[0] < 0.15 * size
        peak, loaded = peak_growth(lambda: load({str(path)!r}))
        assert int(loaded.size()) == 300_000 and peak < 1.15 * size
    """)
