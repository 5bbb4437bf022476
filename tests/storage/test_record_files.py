"""read_tfrecords and TFRecordWriter."""

import contextlib
import gzip
import os
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from random import Random

import numpy as np
import pytest
from record_cases import file_of, header
from support import peak_growth

import tfops
from tfops import errors
from tfops._native.records import crc32c
from tfops.io import TFRecordOptions, TFRecordWriter, read_tfrecords

COMPRESSORS = {"": bytes, "GZIP": gzip.compress, "ZLIB": zlib.compress}
RECORDS = [b"first", b"", b"\0\xff" * 9, b"last"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "día 1.tfrecord"


def read(*arguments, **options):
    return [e for batch in read_tfrecords(*arguments, **options) for e in batch.numpy().tolist()]


def write(path, records, options=None, lib=tfops):
    with lib.io.TFRecordWriter(str(path), options) as writer:
        for record in records:
            writer.write(record)


def test_crc_is_castagnolis(every_kernel):
    assert [crc32c(each) for each in (b"", b"123456789", bytes(32))] == [0, 0xE3069283, 0x8A9136AA]
    content, state = Random(0).randbytes(1300), 0xFFFFFFFF
    for length, byte in enumerate(content, 1):
        state ^= byte
        for _ in range(8):
            state = state >> 1 ^ state % 2 * 0x82F63B78
        assert crc32c(content[:length]) == state ^ 0xFFFFFFFF
    assert crc32c(memoryview(content)[501:], crc32c(content[:501])) == crc32c(content)


def test_file_has_tensorflows_bytes(lib, path):
    write(path, ["é"], lib=lib)
    assert path.read_bytes().hex() == "020000000000000078270b34c3a92f223bbe"


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_records_of_every_size_come_back(path, compression):
    random = Random(0)
    sizes = [*range(70), 700_000, *(random.randrange(3000) for _ in range(300))]
    records = [*map(random.randbytes, sizes), bytes(3_000_000), b""]
    write(path, records, compression)
    assert read(path, 64, compression) == records


@pytest.mark.tensorflow
@pytest.mark.parametrize("compression", COMPRESSORS)
def test_files_pass_to_and_from_tensorflow(tensorflow, path, compression):
    records = [*RECORDS, Random(0).randbytes(600_000)]
    write(path, records, compression)
    assert [e.numpy() for e in tensorflow.data.TFRecordDataset(str(path), compression)] == records
    write(path, records, compression, tensorflow)
    assert read(path, compression_type=compression) == records


def test_batches_span_files_and_only_the_last_is_short(tmp_path):
    paths = [tmp_path / name for name in "abc"]
    for each, records in zip(paths, [RECORDS, [], RECORDS], strict=True):
        write(each, records)
    batches = list(read_tfrecords(paths, batch_size=3))
    assert [(each.dtype, *each.shape) for each in batches] == [(tfops.string, n) for n in (3, 3, 2)]
    assert [len(each) for each in read_tfrecords(paths, batch_size=4)] == [4, 4]
    assert read(paths, batch_size=2**63 - 1) == RECORDS * 2


def test_paths_come_in_any_form(path):
    write(path, RECORDS)
    name = str(path)
    for paths in (name, bytes(path), iter([path]), np.array([name]), tfops.constant(name)):
        assert read(paths) == RECORDS
    assert read(tfops.constant([name, name])) == read([tfops.constant(name), path]) == RECORDS * 2
    assert read([]) == []


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_shards_joined_with_cat_are_read_in_full(path, compression):
    shards = [COMPRESSORS[compression](file_of(each)) for each in (RECORDS, [], RECORDS[:1])]
    path.write_bytes(b"".join(shards))
    assert read(path, compression_type=compression) == [*RECORDS, b"first"]


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_empty_file_has_no_records(path, compression):
    path.touch()
    assert read(path, compression_type=compression) == []


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_file_cut_anywhere_is_data_loss(path, compression):
    whole = COMPRESSORS[compression](file_of([b"the only record"]))
    for length in range(1, len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(errors.DataLossError, match=r"cut short$"):
            read(path, compression_type=compression)


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_any_changed_byte_is_data_loss(path, compression):
    whole, harmless = COMPRESSORS[compression](file_of(RECORDS)), []
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with contextlib.suppress(errors.DataLossError):
            harmless.append(read(path, compression_type=compression))
    # A stream has a few bits that change no record, such as those of gzip's time stamp.
    assert harmless == [RECORDS] * len(harmless)
    assert len(harmless) <= (12 if compression else 0)


def test_records_before_the_damage_arrive_and_the_error_says_where_it_is(tmp_path, path):
    write(tmp_path / "whole", [b"zero"])
    path.write_bytes(file_of(RECORDS).replace(b"last", b"lost"))
    batches = read_tfrecords([tmp_path / "whole", path])
    assert next(batches).numpy().tolist() == [b"zero", *RECORDS[:3]]
    message = r"día 1.tfrecord': record 3, at byte 71, does not match its CRC$"
    with pytest.raises(errors.DataLossError, match=message):
        next(batches)


@pytest.mark.parametrize(
    ("written", "given"), [(a, b) for a in COMPRESSORS for b in COMPRESSORS if a != b]
)
@pytest.mark.parametrize("records", [RECORDS, RECORDS[1:2]])
def test_wrong_compression_type_is_data_loss_that_names_the_right_one(
    path, written, given, records
):
    write(path, records, written)
    looks = "looks compressed" if written else "is not compressed"
    with pytest.raises(
        errors.DataLossError, match=f"{looks}, so pass compression_type='{written}'"
    ):
        read(path, compression_type=given)


def test_other_kind_of_file_is_called_so(path):
    path.write_text("label,price,name\n1,2.5,ash\n")
    with pytest.raises(errors.DataLossError, match="does not start as a TFRecord file does"):
        read(path)
    path.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n")
    with pytest.raises(errors.DataLossError, match="is a Git LFS pointer"):
        read(path)


@pytest.mark.parametrize("length", [2**31, 2**64 - 1])
def test_record_over_the_limit_is_refused_at_its_header(path, length):
    path.write_bytes(header(length))
    with pytest.raises(
        errors.InvalidArgumentError, match=f"{length} bytes, over the limit of 2147"
    ):
        read(path)


def test_record_over_the_limit_is_not_written(path):
    with (
        TFRecordWriter(path) as writer,
        pytest.raises(errors.InvalidArgumentError, match="at most"),
    ):
        writer.write(memoryview(np.empty(2**31, np.uint8)))
    assert path.read_bytes() == b""


@pytest.mark.unsanitized("it measures memory")
@pytest.mark.unemulated("it measures memory")
def test_memory_is_that_of_a_batch_however_well_the_file_compresses(path):
    path.write_bytes(gzip.compress(file_of([bytes(10_000)] * 2000)) * 5)
    growth, count = peak_growth(lambda: sum(map(len, read_tfrecords(path, 100, "GZIP"))))
    assert (count, growth < 20e6) == (10_000, True)


def test_length_that_a_header_claims_is_not_believed(path):
    path.write_bytes(header(2**31 - 1) + b"short")
    with pytest.raises(errors.DataLossError, match="record 0, at byte 0, is cut short"):
        read(path)


def test_batch_from_a_pipe_arrives_before_the_pipe_closes(path):
    os.mkfifo(path)
    has_arrived = threading.Event()

    def produce():
        with TFRecordWriter(path) as writer:
            writer.write(b"early")
            writer.flush()
            writer.write(b"late" if has_arrived.wait(60) else b"never asked for")

    with ThreadPoolExecutor(1) as pool:
        pool.submit(produce)
        batches = read_tfrecords(path, 1)
        first = next(batches)
        has_arrived.set()
        assert [each.numpy().tolist() for each in (first, *batches)] == [[b"early"], [b"late"]]


def test_reader_that_is_dropped_closes_its_file(path):
    write(path, RECORDS)
    before = len(os.listdir("/proc/self/fd"))
    batches = read_tfrecords(path, 1)
    next(batches)
    del batches
    assert len(os.listdir("/proc/self/fd")) == before


def test_bad_arguments_are_refused_before_the_first_batch(path):
    with pytest.raises(ValueError, match="`batch_size` must be from 1"):
        read_tfrecords(path, 0)
    with pytest.raises(ValueError, match="must be '', 'GZIP' or 'ZLIB', but is 'gzip'"):
        read_tfrecords(path, compression_type="gzip")
    for paths in (3, [3], None, tfops.constant([3])):
        with pytest.raises(TypeError, match="`paths` must be a path or several"):
            read_tfrecords(paths)


def test_file_that_cannot_be_opened_is_named(tmp_path):
    with pytest.raises(errors.NotFoundError, match=r"cannot read '.*absent'"):
        read(tmp_path / "absent")
    with pytest.raises(errors.FailedPreconditionError, match="directory"):
        read(tmp_path)
    with pytest.raises(errors.NotFoundError, match=r"cannot write '.*absent/file'"):
        TFRecordWriter(tmp_path / "absent" / "file")


def test_full_disk_is_resource_exhausted():
    writer = TFRecordWriter("/dev/full")
    with pytest.raises(errors.ResourceExhaustedError, match="cannot write '/dev/full'"):
        writer.write(bytes(10**6))
    writer.write(b"buffered")
    with pytest.raises(errors.ResourceExhaustedError):
        writer.close()


def test_closed_writer_refuses_records_but_may_be_closed_again(lib, path):
    writer = lib.io.TFRecordWriter(str(path))
    with pytest.raises(TypeError):
        writer.write(3)
    writer.close()
    writer.close()
    for call in (lambda: writer.write(b""), writer.flush):
        with pytest.raises(lib.errors.FailedPreconditionError):
            call()


def test_flushed_records_can_be_read_from_an_unfinished_stream(path):
    with TFRecordWriter(path, "GZIP") as writer:
        writer.write(b"first")
        writer.flush()
        assert next(read_tfrecords(path, 9, "GZIP")).numpy().tolist() == [b"first"]


def test_writer_that_is_dropped_ends_its_stream(lib, path):
    lib.io.TFRecordWriter(str(path), "GZIP").write(b"first")
    assert read(path, compression_type="GZIP") == [b"first"]


def test_options_reach_zlib(path):
    sizes = []
    for level in (0, 9):
        write(path, [bytes(5000)], TFRecordOptions("GZIP", compression_level=level, window_bits=12))
        assert read(path, compression_type="GZIP") == [bytes(5000)]
        sizes.append(path.stat().st_size)
    assert sizes[0] > 5000 > 200 > sizes[1]


@pytest.mark.parametrize("setting", [{"compression_level": 99}, {"window_bits": -15}])
def test_bad_options_leave_an_existing_file_alone(path, setting):
    write(path, RECORDS)
    with pytest.raises(ValueError, match="zlib does not take"):
        TFRecordWriter(path, TFRecordOptions("ZLIB", **setting))
    assert read(path) == RECORDS


def test_threads_may_share_a_writer(path):
    records = [Random(n).randbytes(20_000) for n in range(60)]
    with TFRecordWriter(path, "ZLIB") as writer, ThreadPoolExecutor(4) as pool:
        list(pool.map(writer.write, records))
    assert sorted(read(path, compression_type="ZLIB")) == sorted(records)
