import contextlib
import copy
import errno
import json
import os
import pickle
import pickletools
import shutil
import stat
import zlib
from pathlib import Path

import numpy as np
import pytest
from stored_layers import SAMPLES as LAYERS
from stored_tables import SAMPLES, describe
from support import assert_tensor, run_script

import tfops
from tfops import errors, lookup
from tfops._base.dtype import BY_ENUM
from tfops._storage import storable, stored_table

STORED = Path(__file__).parent / "stored"
every_sample = pytest.mark.parametrize("name", SAMPLES)
STATIC = [name for name in SAMPLES if SAMPLES[name].mappable]


def static(keys, values, default=-1, **dtypes):
    return lookup.StaticHashTable(lookup.KeyValueTensorInitializer(keys, values, **dtypes), default)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.safetensors"


def assert_like_sample(table, name):
    sample = SAMPLES[name]
    assert type(table) is type(sample.make())
    assert describe(table, sample.keys) == describe(sample.make(), sample.keys)
    assert describe(table, sample.keys)[0] == sample.values


@every_sample
def test_copies_pickles_and_files_hold_the_whole_table(name, path):
    table = SAMPLES[name].make()
    for twin in (copy.copy(table), copy.deepcopy(table), pickle.loads(pickle.dumps(table))):
        assert_like_sample(twin, name)
    for _ in range(3):
        table.save(path)
        table = lookup.load(path, mmap=name in STATIC)
        assert_like_sample(table, name)
        assert_like_sample(lookup.load(path), name)
    assert os.listdir(path.parent) == [path.name]


@every_sample
def test_version_1_files_and_pickles_keep_opening(name):
    assert_like_sample(pickle.loads((STORED / "v1" / f"{name}.pickle").read_bytes()), name)
    for mmap in {False, name in STATIC}:
        assert_like_sample(lookup.load(STORED / "v1" / f"{name}.safetensors", mmap), name)


@pytest.mark.parametrize("name", ["embedding_ftrl", "embedding_rowwise"])
def test_stored_table_steps_on_from_its_optimizers_state(name):
    path = STORED / "v1" / f"{name}.pickle"
    tables = [pickle.loads(path.read_bytes()), lookup.load(path.with_suffix(".safetensors"))]
    unbroken = SAMPLES[name].make()
    stateless = lookup.EmbeddingTable("int64", 2, optimizer=unbroken.optimizer)
    stateless.insert([5], [[1, 2]])
    rows = []
    for table in [*tables, unbroken, stateless]:
        table.apply_gradients(tfops.IndexedSlices([[1.0, 1.0]], [5]))
        rows.append(table.lookup(5).numpy().tolist())
    assert rows[0] == rows[1] == rows[2] != rows[3]


def test_version_1_pickles_of_tensors_keep_opening():
    values = pickle.loads((STORED / "v1" / "tensors.pickle").read_bytes())
    tensor, words, dtype, shape, ragged, sparse = values
    assert_tensor(tensor, [[1.5]], "bfloat16")
    assert_tensor(words, [b"a\0", b""], "string")
    assert (dtype, shape, ragged.to_list()) == (tfops.int4, [2, None], [[1], []])
    assert_tensor(tfops.sparse.to_dense(sparse), [0, 5])


@pytest.mark.parametrize("name", [*SAMPLES, "tensors"])
def test_pickles_name_nothing_private(name):
    stored = pickle.loads((STORED / "v1" / f"{name}.pickle").read_bytes())
    names = [arg for _, arg, _ in pickletools.genops(pickle.dumps(stored, 5)) if type(arg) is str]
    assert [name for name in names if name.startswith("tfops")]
    assert [name for name in names if name.startswith("tfops") and "._" in name] == []


def test_copy_is_independent_and_keeps_attributes():
    table = lookup.experimental.MutableHashTable("string", "int64", -1)
    table.insert(["ash"], [4])
    table.note = ["mine"]
    twin = copy.deepcopy(table)
    twin.insert(["ash"], [5])
    assert (int(table["ash"]), int(twin["ash"]), twin.note) == (4, 5, ["mine"])


def test_pickle_opens_in_a_new_process_after_the_file_is_gone(tmp_path):
    words = tmp_path / "words"
    words.write_text("ash\nelm\n")
    table = lookup.StaticHashTable(lookup.TextFileInitializer(words, "string", -2, "int64", -1), -1)
    words.unlink()
    source = f"import pickle; print(pickle.loads({pickle.dumps(table)})[['elm', 'oak']].numpy())"
    assert run_script(source).stdout == "[ 1 -1]\n"


@pytest.mark.parametrize("dtype", [d for d in BY_ENUM.values() if d.is_numpy_compatible], ids=repr)
def test_every_value_dtype_is_stored(dtype, path):
    one, zero = (
        (b"one", b"") if dtype is tfops.string else (True, False) if dtype.is_bool else (1, 0)
    )
    for keys in ([5], []):
        static(keys, [one] * len(keys), zero, key_dtype="int32", value_dtype=dtype).save(path)
        for mmap in (False, True):
            assert_tensor(
                lookup.load(path, mmap)[[5, 6]], [one if keys else zero, zero], dtype.name
            )


def test_large_mapped_table_outlives_its_file(every_kernel, path):
    keys = [b"%0*d" % (n % 40, n) for n in range(40_000)]
    static(keys[::2], np.arange(0, 40_000, 2)).save(path)
    handle = lookup.load(path, mmap=True, verify=True).resource_handle
    static(["other"], [1]).save(path)
    path.unlink()
    found = tfops.ops.lookup_table_find_v2(handle, keys, -1)
    np.testing.assert_array_equal(found, [-1 if n % 2 else n for n in range(40_000)])


def test_other_tools_read_the_entries(path):
    safetensors = pytest.importorskip("safetensors.numpy")
    static(np.array([7, 8]), [1.5, 2.5]).save(path)
    arrays = safetensors.load_file(path)
    assert dict(zip(arrays["keys"], arrays["values"], strict=True)) == {7: 1.5, 8: 2.5}
    static(["elm"], [9]).save(path)
    arrays = safetensors.load_file(path)
    assert (arrays["keys.bytes"].tobytes(), arrays["keys.offsets"].tolist()) == (b"elm", [0, 3])


def split_file(path):
    content = path.read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    return json.loads(content[8:end]), bytearray(content[end:])


def rewrite(path, header, data):
    """With a right checksum, as a careless or hostile writer would."""
    text = json.dumps(header).encode()
    text += b" " * (-(8 + len(text)) % 64)
    content = len(text).to_bytes(8, "little") + text + data[:-4]
    path.unlink()
    path.write_bytes(content + zlib.crc32(content).to_bytes(4, "little"))


@pytest.mark.parametrize("name", ["static_strings", "dense"])
def test_every_cut_and_every_flipped_byte_is_data_loss(name, path):
    whole = (STORED / "v1" / f"{name}.safetensors").read_bytes()
    for position in range(len(whole)):
        flipped = bytearray(whole)
        flipped[position] ^= 1 << position % 8
        for content, options in [(whole[:position], {}), (flipped, {"verify": True})]:
            path.write_bytes(content)
            for mmap in {False, name in STATIC}:
                with pytest.raises(errors.DataLossError, match=r"table\.safetensors"):
                    lookup.load(path, mmap, **options)


@pytest.mark.parametrize(
    "name", ["static_strings", "static_complex", "vocabulary", "string_lookup", "frozen_int4"]
)
def test_no_content_makes_a_mapped_table_crash_or_hang(name, path):
    SAMPLES[name].make().save(path)
    header, whole = split_file(path)
    random, refused = np.random.default_rng(0), 0
    for turn in range(300):
        words = np.frombuffer(data := bytearray(whole), np.uint64, len(whole) // 8)
        places = random.integers(0, len(words), 1 + turn % 7 * turn // 20)
        words[places] = random.choice(np.uint64([1, 255, 2**40, 2**63, 2**64 - 1]), len(places))
        rewrite(path, header, data)
        try:
            describe(lookup.load(path, mmap=True), SAMPLES[name].keys)
        except errors.DataLossError:
            refused += 1
        except errors.InvalidArgumentError:  # Counting refuses a damaged id.
            assert name == "string_lookup"
    assert refused > 0


@pytest.mark.parametrize("key", [1, "a", "a" * 30])
def test_index_with_no_empty_slot_ends_the_probe(key, path):
    static([key], [1]).save(path)
    header, data = split_file(path)
    begin, end = header["index.buckets"]["data_offsets"]
    data[begin:end] = b"\1" * (end - begin)
    rewrite(path, header, data)
    with pytest.raises(errors.DataLossError, match="damaged"):
        lookup.load(path, mmap=True).lookup([key])
    assert_tensor(lookup.load(path)[key], 1)


@pytest.mark.parametrize("mmap", [False, True])
def test_offsets_that_are_not_integers_are_data_loss(mmap, path):
    static(["elm"], [9]).save(path)
    header, data = split_file(path)
    header["keys.offsets"]["dtype"] = "F64"
    rewrite(path, header, data)
    with pytest.raises(errors.DataLossError, match="offsets of the strings are float64"):
        lookup.load(path, mmap)


def test_features_that_a_file_only_claims_are_refused_before_room_is_made(path):
    layer = tfops.keras.layers.Normalization()
    layer.adapt(np.eye(2))
    layer.save(path)
    header, data = split_file(path)
    settings = json.loads(header["__metadata__"]["settings"]) | {"input_shape": [2, 2**24]}
    header["__metadata__"]["settings"] = json.dumps(settings)
    rewrite(path, header, data)
    with pytest.raises(errors.DataLossError, match=r"moments do not have the shape \[16777216\]"):
        lookup.load(path)


@every_sample
def test_wrong_settings_with_a_right_checksum_are_data_loss_or_harmless(name, path):
    SAMPLES[name].make().save(path)
    header, data = split_file(path)
    for field in {"settings", "tensors", "index"} & header["__metadata__"].keys():
        parsed = json.loads(header["__metadata__"][field])
        for key in parsed:
            for junk in (None, -1, 2**70, "x", [], ["string", [2**62, 0]], {}):
                metadata = {**header["__metadata__"], field: json.dumps({**parsed, key: junk})}
                rewrite(path, {**header, "__metadata__": metadata}, data)
                with contextlib.suppress(errors.DataLossError):
                    assert repr(lookup.load(path, name in STATIC)).startswith("<")


@pytest.mark.parametrize(
    ("name", "tensors", "arguments", "size", "message"),
    [
        ("string_lookup", {"values": np.ones(3, np.complex64)}, {}, 4, "string to complex64"),
        ("string_lookup", {"keys": np.arange(3)}, {}, 4, "int64 to int64"),
        ("string_lookup", {"idf_weights": np.ones((4, 2), np.float32)}, {}, 4, "weights"),
        ("string_lookup", {"idf_weights": None}, {}, 4, "weights"),
        ("string_lookup", {}, {"output_mode": "count"}, 4, "weights"),
        ("string_lookup", {}, {"max_tokens": 9, "pad_to_max_tokens": True}, 4, "weights"),
        ("integer_lookup", dict.fromkeys(["keys", "values"], np.arange(0)), {}, 0, "make 0 ids"),
    ],
)
def test_lookup_whose_parts_disagree_is_data_loss(name, tensors, arguments, size, message, path):
    table = SAMPLES[name].make()
    settings, stored = table._store()
    settings = {**settings, "size": size, "arguments": settings["arguments"] | arguments}
    stored = {key: tfops.constant(v) for key, v in (stored | tensors).items() if v is not None}
    path.write_bytes(b"".join(stored_table.encode(table._kind, settings, stored, None)))
    for mmap in (False, True):
        with pytest.raises(errors.DataLossError, match=message):
            lookup.load(path, mmap)


@pytest.mark.parametrize("padding", [{}, {"max_tokens": 9, "pad_to_max_tokens": True}])
def test_weighted_lookup_is_stored_before_and_after_it_adapts(padding):
    table = copy.copy(lookup.StringLookup(output_mode="tf_idf", **padding))
    assert table.idf_weights is None
    table.adapt([["ash", "elm"], ["ash", "ash"]])
    assert_tensor(copy.copy(table)(["elm"]), table(["elm"]).numpy())


def test_newer_format_says_so_and_an_unknown_index_is_rebuilt(path):
    static(["elm"], [9]).save(path)
    header, data = split_file(path)
    header["__metadata__"]["index"] = json.dumps({"version": 99})
    rewrite(path, header, data)
    assert_tensor(lookup.load(path, mmap=True)["elm"], 9)
    header["__metadata__"]["version"] = "3"
    rewrite(path, header, data)
    with pytest.raises(errors.UnimplementedError, match=r"version 3, newer.*upgrade"):
        lookup.load(path)


def test_damage_of_a_mapped_file_is_not_saved_again(path):
    static(["elm"], [9]).save(path)
    path.write_bytes(path.read_bytes()[:-5] + b"x" + path.read_bytes()[-4:])
    with pytest.raises(errors.DataLossError, match="checksum"):
        lookup.load(path, mmap=True).save(path)


@pytest.mark.parametrize("name", STATIC)
def test_mapped_table_whose_file_is_copied_over_is_data_loss(name, path, tmp_path):
    sample, new = SAMPLES[name], tmp_path / "new"
    sample.make().save(path)
    sample.make().save(new)
    table = lookup.load(path, mmap=True)
    shutil.copyfile(new, path)
    for use in (lambda: describe(table, sample.keys), lambda: copy.copy(table)):
        with pytest.raises(errors.DataLossError, match=r"overwritten.*`mv`"):
            use()
    assert_like_sample(lookup.load(path, mmap=True), name)


def test_mapped_table_survives_a_move_over_its_file_and_a_copy_of_itself(path, tmp_path):
    static(["elm"], [9]).save(path)
    table = lookup.load(path, mmap=True)
    path.write_bytes(path.read_bytes())
    static(["elm"], [1]).save(tmp_path / "new")
    os.replace(tmp_path / "new", path)
    assert_tensor(table["elm"], 9)


@pytest.mark.parametrize("mmap", [False, True])
def test_sound_file_of_an_unknown_class_asks_for_an_upgrade(path, mmap):
    static(["elm"], [9]).save(path)
    header, data = split_file(path)
    header["__metadata__"]["class"] = "BloomFilter"
    rewrite(path, header, data)
    with pytest.raises(errors.UnimplementedError, match=r"'BloomFilter'.*upgrade"):
        lookup.load(path, mmap)
    path.write_bytes(path.read_bytes().replace(b"Bloom", b"Gloom"))
    with pytest.raises(errors.DataLossError, match="checksum"):
        lookup.load(path, mmap)


def test_sound_file_with_an_unknown_optimizer_asks_for_an_upgrade(path):
    SAMPLES["embedding"].make().save(path)
    header, data = split_file(path)
    metadata = header["__metadata__"]
    metadata["settings"] = metadata["settings"].replace("Adam", "Lion")
    rewrite(path, header, data)
    with pytest.raises(errors.UnimplementedError, match=r"'Lion'.*upgrade"):
        lookup.load(path)


def test_mistake_in_the_loading_code_is_not_called_damage(path, monkeypatch):
    table = static(["elm"], [9])
    table.save(path)
    monkeypatch.setattr(lookup.StaticHashTable, "_restore", lambda _, contents: contents.misspelt)
    for load in (lambda: lookup.load(path), lambda: copy.copy(table)):
        with pytest.raises(AttributeError, match="misspelt"):
            load()


def with_junk(value):
    """Each copy of a JSON value in which one part, at any depth, is of the wrong type."""
    yield from (None, 1.5, "x", [[]], {"x": 1})
    if isinstance(value, dict):
        yield from ({**value, key: junk} for key in value for junk in with_junk(value[key]))
    elif isinstance(value, list):
        for at, part in enumerate(value):
            yield from ([*value[:at], junk, *value[at + 1 :]] for junk in with_junk(part))


@pytest.mark.parametrize("name", ["string_lookup", "embedding", "dense", "vocabulary"])
def test_wrong_type_anywhere_in_the_header_is_no_python_error(name, path):
    SAMPLES[name].make().save(path)
    header, data = split_file(path)
    metadata, headers = header["__metadata__"], list(with_junk(header))
    for field in {"settings", "tensors", "index"} & metadata.keys():
        texts = map(json.dumps, with_junk(json.loads(metadata[field])))
        headers += [{**header, "__metadata__": {**metadata, field: text}} for text in texts]
    for wrong in headers:
        rewrite(path, wrong, data)
        for mmap in {False, name in STATIC}:
            with contextlib.suppress(errors.DataLossError, errors.UnimplementedError):
                assert repr(lookup.load(path, mmap)).startswith("<")


def test_every_kind_of_file_names_its_public_class():
    classes = {type(sample.make()) for sample in [*SAMPLES.values(), *LAYERS.values()]}
    paths = {cls._kind: f"{cls.__module__}.{cls.__name__}" for cls in classes}
    assert paths == storable._CLASS_OF_KIND


def test_loading_imports_the_class_that_it_needs():
    run_script(f"""
        import sys
        from tfops._storage.storable import load
        assert "tfops.lookup.experimental" not in sys.modules
        assert type(load({str(STORED / "v1" / "dense.safetensors")!r})).__name__ == "DenseHashTable"
    """)


@every_sample
def test_every_array_is_aligned(name, path):
    SAMPLES[name].make().save(path)
    header, data = split_file(path)
    assert (path.stat().st_size - len(data)) % 64 == 0
    for array in header.keys() - {"__metadata__", "checksum"}:
        (begin, end), count = header[array]["data_offsets"], np.prod(header[array]["shape"])
        alignment = 64 if array == "index.buckets" else (end - begin) // max(count, 1)
        assert begin % max(alignment, 1) == 0


@pytest.mark.parametrize("dtype", ["int64", "string"])
@pytest.mark.unsanitized("measures resident memory, which a sanitizer holds back")
@pytest.mark.unemulated("resets the peak of resident memory")
def test_loading_a_static_table_peaks_under_twice_its_size(dtype, path):
    numbers = np.arange(1_000_000)
    static(numbers if dtype == "int64" else numbers.astype("S"), numbers).save(path)
    run_script(f"""
        from support import memory_bytes, peak_growth
        from tfops.lookup import load
        before = memory_bytes("VmRSS")
        peak, table = peak_growth(lambda: load({str(path)!r}))
        assert int(table.size()) == 1_000_000
        assert peak < 2 * (memory_bytes("VmRSS") - before)
    """)


def test_damage_in_a_large_index_is_noticed_although_it_is_not_kept(path):
    static(np.arange(50_000), np.arange(50_000)).save(path)
    assert_tensor(lookup.load(path)[[0, 49_999]], [0, 49_999])
    content = bytearray(path.read_bytes())
    content[600_000] ^= 1
    path.write_bytes(content)
    with pytest.raises(errors.DataLossError, match="checksum"):
        lookup.load(path)


def test_paths_that_cannot_be_used(path, tmp_path):
    table = SAMPLES["mutable"].make()
    os.mkfifo(tmp_path / "pipe")
    for call in (table.save, lookup.load):
        with pytest.raises(errors.NotFoundError, match="missing"):
            call(tmp_path / "missing" / "table")
        with pytest.raises(errors.InvalidArgumentError, match="file name"):
            call("a\0")
        for special in (tmp_path, tmp_path / "pipe"):
            with pytest.raises(errors.FailedPreconditionError, match="regular file"):
                call(special)
    with pytest.raises(errors.InvalidArgumentError, match="folder"):
        table.save(f"{tmp_path}/new/")
    table.save(path)
    with pytest.raises(ValueError, match="static table"):
        lookup.load(path, mmap=True)


def test_saving_keeps_the_link_and_the_mode(path, tmp_path):
    path.touch(0o600)
    (tmp_path / "link").symlink_to(path)
    static(["elm"], [9]).save(tmp_path / "link")
    assert_tensor(lookup.load(path)["elm"], 9)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.skipif(os.geteuid() != 0, reason="only root gives files away")
def test_saving_keeps_the_owner_and_the_group(path):
    path.touch(0o640)
    os.chown(path, 1234, 5678)
    static(["elm"], [9]).save(path)
    status = path.stat()
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (1234, 5678, 0o640)


def test_saving_over_the_file_of_another_user_keeps_its_group(path, monkeypatch):
    given = []

    def fchown_without_root(descriptor, owner, group):
        if owner != -1:
            raise PermissionError(errno.EPERM, "Operation not permitted")
        given.append(group)

    path.touch()
    monkeypatch.setattr(os, "fchown", fchown_without_root)
    static(["elm"], [9]).save(path)
    assert given == [path.stat().st_gid]
    assert_tensor(lookup.load(path)["elm"], 9)


def fail_folder_syncs(monkeypatch, number):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(number, os.strerror(number))

    monkeypatch.setattr(os, "fsync", fsync)


def test_saving_works_where_folders_cannot_be_synced(path, monkeypatch):
    fail_folder_syncs(monkeypatch, errno.EINVAL)
    static(["elm"], [9]).save(path)
    assert_tensor(lookup.load(path)["elm"], 9)


def test_disk_error_after_the_rename_says_that_the_file_is_in_place(path, monkeypatch):
    fail_folder_syncs(monkeypatch, errno.EIO)
    with pytest.raises(errors.UnknownError, match="sync the folder of the newly written"):
        static(["elm"], [9]).save(path)
    assert_tensor(lookup.load(path)["elm"], 9)


@pytest.mark.parametrize("handling", ["SIG_IGN", "SIG_DFL"])
def test_full_disk_or_a_kill_leaves_the_old_file_whole(path, handling):
    static(["elm"], [9]).save(path)
    source = f"""
        import resource, signal, numpy as np, tfops
        table = tfops.lookup.experimental.MutableHashTable("int64", "int64", 0)
        table.insert(np.arange(100_000), np.arange(100_000))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
        signal.signal(signal.SIGXFSZ, signal.{handling})
        table.save({str(path)!r})
    """
    result = run_script(source, check=False)
    if handling == "SIG_IGN":
        assert "ResourceExhaustedError" in result.stderr
        assert os.listdir(path.parent) == [path.name]
    else:
        assert result.returncode < 0
    assert_tensor(lookup.load(path)["elm"], 9)
