"""Embedding tables."""

import functools
import itertools
from typing import Any

import numpy as np
from harness import (
    Row,
    benchmark,
    benchmark_at_two_sizes,
    in_new_process,
    race,
    short,
)
from inputs import distinct_keys, zipf_ids

import tfops as tf

DIM = 32
BATCH = 8192
BATCHES = 32  # Taken in turn, so that the rare ids' rows are not in cache.


@benchmark_at_two_sizes
def lookup_and_adagrad_step(scale: int) -> Row:
    import torch

    count, random = 10**6 * scale, np.random.default_rng(0)
    raw_ids, batches = distinct_keys(count), zipf_ids(BATCHES * BATCH, count).reshape(BATCHES, -1)
    weights = random.standard_normal((count, DIM), np.float32)
    upstream = random.standard_normal((BATCH, DIM), np.float32)

    table = tf.lookup.EmbeddingTable(tf.int64, DIM, optimizer=tf.optimizers.Adagrad(0.1, 0.1))
    table.insert(raw_ids, weights)
    our_batches, our_upstream = list(raw_ids[batches]), tf.constant(upstream)

    def ours() -> Any:
        for keys in our_batches:
            with tf.GradientTape() as tape:
                rows = table.lookup(keys)
            table.apply_gradients(tape.gradient(rows, table, our_upstream))
        return rows

    torch.sparse.check_sparse_tensor_invariants.disable()  # The default, without its warning.
    layer = torch.nn.Embedding.from_pretrained(torch.tensor(weights), freeze=False, sparse=True)
    optimizer = torch.optim.Adagrad(layer.parameters(), 0.1, initial_accumulator_value=0.1)
    their_batches, their_upstream = list(torch.tensor(batches)), torch.tensor(upstream)

    def theirs() -> Any:
        for ids in their_batches:
            optimizer.zero_grad()
            rows = layer(ids)
            rows.backward(their_upstream)
            optimizer.step()
        return rows.detach()

    first_result: list[Any] = []

    def is_close_to_ours(rows: Any) -> bool:
        """The two add equal ids' gradients in different orders."""
        first_result.append(np.asarray(rows))
        return np.allclose(first_result[-1], first_result[0], rtol=0, atol=1e-4)

    work = f"Lookup and Adagrad step, {BATCH:,} Zipf ids of width {DIM} among {short(count)} rows"
    return race(
        work, ours, {"PyTorch": theirs}, speedup=5, items=BATCHES, unit="ms", view=is_close_to_ours
    )


POOLED_ROWS, POOLED_DIM, BAGS, BAG_LENGTH = 2_000_000, 64, 4096, 20
POOLED_BATCHES = 8


@functools.cache
def pooled_entries() -> tuple[Any, Any]:
    rows = np.random.default_rng(0).standard_normal((POOLED_ROWS, POOLED_DIM), np.float32)
    return distinct_keys(POOLED_ROWS), rows


@functools.cache
def pooled_batches(spread: str) -> Any:
    count = POOLED_BATCHES * BAGS * BAG_LENGTH
    if spread == "Zipf":
        return zipf_ids(count, POOLED_ROWS).reshape(POOLED_BATCHES, -1)
    return np.random.default_rng(1).integers(POOLED_ROWS, size=count).reshape(POOLED_BATCHES, -1)


@functools.lru_cache(1)
def pooling_contenders(form: str) -> tuple[Any, Any, Any]:
    """Our table, and the peer's two halves: from keys to row numbers, and from those to sums."""
    import torch

    keys, rows = pooled_entries()
    numbering = tf.lookup.KeyValueTensorInitializer(keys, np.arange(POOLED_ROWS))
    index, matrix = tf.lookup.StaticHashTable(numbering, 0), torch.tensor(rows)
    table: Any
    if form == "live float32":
        table = tf.lookup.EmbeddingTable(tf.int64, POOLED_DIM)
        table.insert(keys, rows)
    else:
        table = tf.lookup.FrozenEmbeddingTable(keys, rows, form)  # type: ignore[arg-type]
    if form.endswith("float32"):
        bag = functools.partial(torch.nn.functional.embedding_bag, weight=matrix, mode="sum")
        return table, index, bag
    prefix = "embedding_bag_byte" if form == "int8" else "embedding_bag_4bit"
    packed = getattr(torch.ops.quantized, f"{prefix}_prepack")(matrix)
    bag = getattr(torch.ops.quantized, f"{prefix}_rowwise_offsets")
    return table, index, functools.partial(bag, packed)


def pooled_row(form: str, spread: str, is_weighted: bool) -> Row:
    import torch

    (table, index, bag), (raw_ids, rows) = pooling_contenders(form), pooled_entries()
    numbers, offsets = pooled_batches(spread), np.arange(BAGS) * BAG_LENGTH
    batches = list(raw_ids[numbers])
    shares = np.random.default_rng(2).random(BAGS * BAG_LENGTH, np.float32)
    weights, their_weights = (shares, torch.tensor(shares)) if is_weighted else (None, None)
    options = {"offsets": torch.tensor(offsets), "per_sample_weights": their_weights}

    def ours() -> Any:
        for keys in batches:
            pooled = table.lookup(keys, "sum", offsets=offsets, weights=weights)
        return pooled

    def theirs() -> Any:
        for keys in batches:
            pooled = bag(torch.from_dlpack(index.lookup(keys)), **options)
        return pooled

    terms = rows[numbers[-1]].astype(float) * (shares[:, None] if is_weighted else 1)
    exact = terms.reshape(BAGS, BAG_LENGTH, -1).sum(1)

    def error(pooled: Any) -> float:
        return float(np.linalg.norm(np.asarray(pooled) - exact) / np.linalg.norm(exact))

    def errs_like_the_peer(pooled: Any) -> bool:
        """Both round to one grid, so they differ by chance and by the order of additions."""
        return error(pooled) <= 1.002 * their_error + 1e-7

    their_error = error(theirs())
    assert their_error < 0.1, "the peer pools other rows"
    work = (
        f"Pooled lookup in {form}, {BAGS:,} {'weighted ' * is_weighted}bags of {BAG_LENGTH} "
        f"{spread} ids among {short(POOLED_ROWS)} rows of {POOLED_DIM}"
    )
    peers = {"a tfops table and torch's bag": theirs}
    return race(
        work, ours, peers, speedup=1.3, items=POOLED_BATCHES, unit="ms", view=errs_like_the_peer
    )


def add_pooled_row(form: str, spread: str, is_weighted: bool) -> None:
    def measure(scale: int) -> Row:
        row = pooled_row(form, spread, is_weighted)
        if (form, spread, is_weighted) == POOLED_CASES[-1]:  # The rows that follow need the memory.
            pooling_contenders.cache_clear()
            pooled_entries.cache_clear()
        return row

    words = "pooled", *form.split(), spread.lower(), *["weighted"] * is_weighted
    measure.__name__ = "_".join(words)
    benchmark(measure)


POOLED_FORMS = "live float32", "float32", "int8", "int4"
POOLED_CASES = list(itertools.product(POOLED_FORMS, ("uniform", "Zipf"), (False, True)))
for case in POOLED_CASES:
    add_pooled_row(*case)


def frozen_memory_row(form: str, most_bytes: int) -> Row:
    """The file counts too, since `mmap` can take as much."""
    source = f"""
        import ctypes, os, tempfile, numpy as np, psutil, tfops as tf
        def resident():
            ctypes.CDLL(None).malloc_trim(0)
            return psutil.Process().memory_info().rss
        keys = np.arange({POOLED_ROWS}) * 7919
        rows = np.ones(({POOLED_ROWS}, {POOLED_DIM}), np.float32)
        tf.lookup.FrozenEmbeddingTable(keys[:9999], rows[:9999], {form!r})  # Loads code.
        start = resident()
        table = tf.lookup.FrozenEmbeddingTable(keys, rows, {form!r})
        grown = resident() - start
        with tempfile.TemporaryDirectory() as folder:
            table.save(folder + "/table")
            print(grown / len(keys), os.path.getsize(folder + "/table") / len(keys))
    """
    in_memory, in_file = map(float, in_new_process(source).split())
    work = f"Bytes a frozen {form} row of {POOLED_DIM}, index included"
    target, is_met = f"at most {most_bytes}", max(in_memory, in_file) <= most_bytes
    return Row(work, f"{in_memory:.1f} B", "", f"{in_file:.1f} B in its file", target, is_met)


@benchmark
def memory_of_frozen_int8(scale: int) -> Row:
    return frozen_memory_row("int8", 104)


@benchmark
def memory_of_frozen_int4(scale: int) -> Row:
    return frozen_memory_row("int4", 72)


def memory_row(scale: int, optimizer: str, floats: int, bounded: bool) -> Row:
    """The worst of many sizes, since the index grows in steps. A bounded table is full."""
    limit = 3_000_000 * scale
    source = f"""
        import numpy as np, psutil, tfops as tf
        def grow(batches, max_size):
            optimizer = tf.optimizers.{optimizer}()
            table = tf.lookup.EmbeddingTable("int64", {DIM}, optimizer=optimizer, max_size=max_size)
            for batch in range(batches):
                with tf.GradientTape():
                    table.lookup(np.random.default_rng(batch).integers(0, 2**62, 20_000))
                yield psutil.Process().memory_info().rss, int(table.size())
        list(grow(2, 100))  # The first calls load code and start threads.
        start = psutil.Process().memory_info().rss
        sizes = grow({200 * scale}, {limit if bounded else None})
        print(max((rss - start) / n for rss, n in sizes if n >= {limit}))
    """
    ours, payload = float(in_new_process(source)), 4 * DIM * floats
    extent = (
        f"full at {short(limit)}" if bounded else f"at worst from {short(limit)} to {4 * scale}M"
    )
    work = f"Memory per row of width {DIM} with {optimizer}, {extent} rows"
    outcome = f"{ours / payload:.2f} of its size"
    peer = f"row and state {payload}"
    return Row(work, f"{ours:.1f} B", peer, outcome, "at most 1.3", ours <= 1.3 * payload)


@benchmark
def memory_with_sgd(scale: int) -> Row:
    return memory_row(scale, "SGD", 1, bounded=False)


@benchmark
def memory_with_adagrad(scale: int) -> Row:
    return memory_row(scale, "Adagrad", 2, bounded=False)


@benchmark
def memory_with_max_size(scale: int) -> Row:
    return memory_row(scale, "Adagrad", 2, bounded=True)


@functools.cache
def storage_peaks() -> tuple[float, float, float]:
    """In bytes: a table's memory, and the peaks while it is saved and while it is loaded."""
    source = f"""
        import ctypes, pathlib, re, tempfile, numpy as np, tfops as tf
        def memory(field):
            status = pathlib.Path("/proc/self/status").read_text()
            return 1024 * int(re.search(field + r":\\s+(\\d+)", status)[1])
        def reset():
            ctypes.CDLL(None).malloc_trim(0)
            pathlib.Path("/proc/self/clear_refs").write_text("5")
            return memory("VmRSS")
        def filled(batches):
            table = tf.lookup.EmbeddingTable("int64", {POOLED_DIM})
            for batch in range(batches):
                with tf.GradientTape():
                    table.lookup(np.random.default_rng(batch).integers(0, 2**62, 2000))
            return table
        with tempfile.TemporaryDirectory() as folder:
            path = folder + "/table"
            filled(2).save(path)  # The first calls load code and start threads.
            tf.lookup.load(path)
            start = reset()
            table = filled({POOLED_ROWS // 2000})
            size = reset() - start
            table.save(path)
            saving = memory("VmHWM") - start
            del table
            start = reset()
            assert int(tf.lookup.load(path).size()) == {POOLED_ROWS}
            print(size, saving, memory("VmHWM") - start)
    """
    size, saving, loading = map(float, in_new_process(source).split())
    return size, saving, loading


def peak_row(call: str, size: float, peak: float) -> Row:
    work = f"Peak memory of `{call}`, {short(POOLED_ROWS)} rows of {POOLED_DIM}"
    ours, peer = f"{peak / 1e6:.0f} MB", f"the table {size / 1e6:.0f}"
    return Row(work, ours, peer, f"{peak / size:.2f} of it", "at most 1.15", peak <= 1.15 * size)


@benchmark
def memory_of_save(scale: int) -> Row:
    size, saving, _ = storage_peaks()
    return peak_row("save", size, saving)


@benchmark
def memory_of_load(scale: int) -> Row:
    size, _, loading = storage_peaks()
    return peak_row("load", size, loading)


@benchmark
def memory_of_waiting_keys(scale: int) -> Row:
    """The worst of many sizes, since the counts' table grows in steps."""
    source = """
        import numpy as np, psutil, tfops as tf
        gradients = np.ones((10_000, 1), np.float32)
        def grow(batches):
            optimizer = tf.optimizers.SGD()
            table = tf.lookup.EmbeddingTable("int64", 1, optimizer=optimizer, admit_after=3)
            for batch in range(batches):
                keys = np.random.default_rng(batch).integers(0, 2**62, len(gradients))
                table.apply_gradients(tf.IndexedSlices(gradients, keys))
                yield psutil.Process().memory_info().rss, (batch + 1) * len(keys)
            assert int(table.size()) == 0
        list(grow(2))  # The first calls load code and start threads.
        start = psutil.Process().memory_info().rss
        print(max((rss - start) / n for rss, n in grow(800) if n >= 4_000_000))
    """
    ours = float(in_new_process(source))
    work = "Bytes a key that waits for `admit_after`, at worst from 4M to 8M keys"
    return Row(work, f"{ours:.1f} B", "", "", "under 8, the key itself", ours < 8)
