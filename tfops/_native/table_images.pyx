# distutils: language = c++
"""What saving and loading need of a table beyond its ops."""

from libc.stdint cimport int64_t, uint64_t
from libcpp.string cimport string
from libcpp.utility cimport move

from tfops._native.containers cimport append_bytes
from tfops._native.cpp cimport DType, Shape, Value, string_view
from tfops._native.host cimport raise_error
from tfops._native.tables cimport NativeTable, Entries, Table, handle_for, pair_of, table_of
from tfops._native.tensor cimport Tensor, hold, new_tensor


cdef extern from "lookup/static_table.h" namespace "tfops":
    cdef cppclass Secret:
        uint64_t& operator[](size_t index)

    cdef cppclass IndexImage:
        Secret secret
        string_view buckets
        string_view long_keys

    cdef cppclass MapImage:
        IndexImage index
        string_view values

    cdef cppclass FileStamp:
        const char* place
        string bytes

    cdef cppclass StaticTable(NativeTable):
        StaticTable(
            const Value& keys, const Value& values, const MapImage& image, FileStamp stamp
        ) except +raise_error
        MapImage Image() except +raise_error

cdef extern from "lookup/dense_table.h" namespace "tfops":
    cdef cppclass DenseTable(NativeTable):
        Entries ExportEntries(int64_t* bucket_count) except +raise_error


cdef NativeTable* engine_of_kind(Tensor handle, str kind) except NULL:
    cdef Table table = table_of(handle)
    if table.kind != kind:
        raise TypeError(f"expected a {kind} table, but got {table!r}")
    return table.engine.get()


cdef Tensor bytes_of(Tensor handle, string_view part):
    cdef Tensor view = new_tensor()
    view.value = Value.Borrow(DType.kUInt8, Shape(1, <int64_t>part.size()), part.data())
    hold(view, handle)
    return view


cdef string_view view_of(Tensor part) except *:
    if part is None or part.value.dtype() != DType.kUInt8:
        raise TypeError("the parts of an index are uint8 tensors")
    return string_view(part.value.bytes(), part.value.size())


def static_image(Tensor handle not None):
    """The secret, and views of the buckets, the long keys and the wide values."""
    cdef MapImage image = (<StaticTable*>engine_of_kind(handle, "static")).Image()
    return [image.index.secret[i] for i in range(4)], (
        bytes_of(handle, image.index.buckets),
        bytes_of(handle, image.index.long_keys),
        bytes_of(handle, image.values),
    )


def use_in_place(
    Tensor keys not None,
    Tensor values not None,
    secret,
    parts,
    Tensor stamp_place not None,
    bytes stamp not None,
    source,
):
    """A static table over an image, which answers only while `stamp_place` holds `stamp`.

    `source` must keep all the tensors alive.
    """
    cdef FileStamp file_stamp
    if view_of(stamp_place).size() != <size_t>len(stamp):
        raise ValueError("its header changed while it was opened")
    file_stamp.place = view_of(stamp_place).data()
    append_bytes(file_stamp.bytes, stamp)
    cdef MapImage image
    cdef uint64_t[4] words = secret
    for i in range(4):
        image.index.secret[i] = words[i]
    image.index.buckets = view_of(parts[0])
    image.index.long_keys = view_of(parts[1])
    image.values = view_of(parts[2])
    cdef NativeTable* table = new StaticTable(keys.value, values.value, image, move(file_stamp))
    handle = handle_for(table, "static")
    table_of(handle).source = source
    return handle


def dense_entries(Tensor handle not None):
    """The keys, the values and the bucket count, without the empty buckets of an export."""
    cdef int64_t bucket_count = 0
    cdef DenseTable* table = <DenseTable*>engine_of_kind(handle, "dense")
    cdef Entries entries = table.ExportEntries(&bucket_count)
    return (*pair_of(entries), bucket_count)
