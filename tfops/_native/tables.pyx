# distutils: language = c++
"""The resource behind a table handle, and the calls on it that are no ops, or are not native."""

from libc.stdint cimport int64_t, uint64_t
from libcpp.string cimport string
from libcpp.utility cimport move

from tfops._native.containers cimport append_bytes, append_integers
from tfops._native.cpp cimport DType, Shape, Value, as_tuple
from tfops._native.host cimport raise_error
from tfops._native.resources cimport Resource, new_handle
from tfops._native.tensor cimport Tensor, new_tensor

from tfops._base.dtype import BY_ENUM
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import ResourceSpec, TensorSpec


cdef extern from "lookup/static_table.h" namespace "tfops":
    cdef cppclass TextSource:
        string filename
        int64_t skipped_lines

    cdef cppclass StaticTable(NativeTable):
        StaticTable(DType key_dtype, DType value_dtype) except +raise_error
        void Initialize(const Value& keys, const Value& values) except +raise_error
        void Initialize(
            const Value& keys, const Value& values, const TextSource& source
        ) except +raise_error

cdef extern from "lookup/mutable_table.h" namespace "tfops":
    cdef cppclass MutableTable(NativeTable):
        MutableTable(
            DType key_dtype, DType value_dtype, const Shape& value_shape
        ) except +raise_error

cdef extern from "lookup/dense_table.h" namespace "tfops":
    cdef cppclass DenseTable(NativeTable):
        DenseTable(
            const Value& empty_key, const Value* deleted_key, DType value_dtype,
            const Shape& value_shape, int64_t bucket_count, float max_load_factor
        ) except +raise_error

cdef extern from "lookup/key_codec.h" namespace "tfops":
    void FixSecret(const uint64_t* secret)

cdef extern from "lookup/vocabulary_parser.h" namespace "tfops":
    cdef cppclass ParserOptions "tfops::VocabularyParser::Options":
        string filename
        DType key_dtype
        DType value_dtype
        int64_t key_index
        int64_t value_index
        int64_t vocab_size
        string delimiter
        int64_t offset
        int64_t skip_lines

    cdef cppclass VocabularyParser:
        VocabularyParser(ParserOptions options) except +raise_error
        bint Feed(const char* bytes, size_t size) except +raise_error
        Entries Finish() except +raise_error


cdef Py_ssize_t live_tables = 0


cdef class Table(Resource):
    """A table of any kind. It lives as long as a handle, or the context, refers to it."""

    def __cinit__(self):
        global live_tables
        live_tables += 1

    def __dealloc__(self):
        global live_tables
        live_tables -= 1

    def __init__(self):
        raise TypeError("tables are made by the lookup ops")

    @property
    def key_dtype(self):
        return BY_ENUM[<int>self.engine.get().key_dtype()]

    @property
    def value_dtype(self):
        return BY_ENUM[<int>self.engine.get().value_dtype()]

    @property
    def key_shape(self):
        return as_tuple(self.engine.get().key_shape())

    @property
    def value_shape(self):
        return as_tuple(self.engine.get().value_shape())

    @property
    def spec(self):
        key = TensorSpec(self.key_shape, self.key_dtype)
        return ResourceSpec(key, TensorSpec(self.value_shape, self.value_dtype))

    def snapshot(self):
        cdef Entries entries = self.engine.get().Export()
        return pair_of(entries)

    def __repr__(self):
        """Names everything in which two tables must agree to share a name."""
        key_shape = list(self.key_shape) or ""
        value_shape = list(self.value_shape) or ""
        return (
            f"<{self.kind} table of {self.key_dtype.name}{key_shape} "
            f"to {self.value_dtype.name}{value_shape}>"
        )


cdef Tensor handle_for(NativeTable* engine, str kind):
    cdef unique_ptr[NativeTable] held
    held.reset(engine)
    cdef Table table = Table.__new__(Table)
    table.engine = move(held)
    table.kind, table.native = kind, engine
    return new_handle(table)


cdef inline DType number_of(dtype) except *:
    return <DType><int>dtype._enum


def new_static(key_dtype, value_dtype):
    return handle_for(new StaticTable(number_of(key_dtype), number_of(value_dtype)), "static")


def new_mutable(key_dtype, value_dtype, value_shape=()):
    cdef Shape shape
    append_integers(shape, value_shape)
    return handle_for(
        new MutableTable(number_of(key_dtype), number_of(value_dtype), shape), "mutable"
    )


def new_dense(
    Tensor empty_key not None,
    Tensor deleted_key,
    value_dtype,
    value_shape,
    int64_t bucket_count,
    float max_load_factor,
):
    cdef Shape shape
    append_integers(shape, value_shape)
    cdef const Value* deleted = NULL
    if deleted_key is not None:
        deleted = &deleted_key.value
    cdef NativeTable* engine = new DenseTable(
        empty_key.value, deleted, number_of(value_dtype), shape, bucket_count, max_load_factor
    )
    return handle_for(engine, "dense")


cdef NativeTable* engine_or_null(handle) noexcept:
    if type(handle) is Tensor and type((<Tensor>handle).owner) is Table:
        return (<Table>(<Tensor>handle).owner).engine.get()
    return NULL


cpdef Table table_of(Tensor handle):
    if engine_or_null(handle) == NULL:
        raise invalid_argument(
            f"`table_handle` must be the handle of a table, but is {handle.dtype.name} "
            f"of shape {handle.shape}"
        )
    return <Table>handle.owner


cdef inline NativeTable* engine_of(Tensor handle) except NULL:
    return table_of(handle).engine.get()


cdef StaticTable* static_engine_of(Tensor handle) except NULL:
    cdef Table table = table_of(handle)
    if table.kind != "static":
        raise invalid_argument(f"`table_handle` must be a static table, but is {table!r}")
    return <StaticTable*>table.engine.get()


cdef tuple pair_of(Entries& entries):
    cdef Tensor keys = new_tensor(), values = new_tensor()
    keys.value = move(entries.keys)
    values.value = move(entries.values)
    return keys, values


def find(Tensor handle not None, Tensor keys not None, Tensor default_value not None):
    cdef Tensor found = new_tensor()
    found.value = engine_of(handle).Find(keys.value, default_value.value, NULL)
    return found


def accumulate(Tensor handle not None, Tensor keys not None, Tensor deltas not None):
    engine_of(handle).Accumulate(keys.value, deltas.value)


def insert(Tensor handle not None, Tensor keys not None, Tensor values not None):
    engine_of(handle).Insert(keys.value, values.value)


def export(Tensor handle not None):
    return table_of(handle).snapshot()


def size(Tensor handle not None):
    cdef int64_t count = engine_of(handle).Size()
    cdef Tensor result = new_tensor()
    result.value = Value.Borrow(DType.kInt64, Shape(), &count).Copy()
    return result


def initialize(Tensor handle not None, Tensor keys not None, Tensor values not None):
    static_engine_of(handle).Initialize(keys.value, values.value)


def parse_lines(pieces, bytes filename not None, key_dtype, value_dtype, layout):
    """The keys and the values of a text file, whose TextLayout is `layout`.

    `pieces` yields the bytes of the file. It is not started if an argument is wrong.
    """
    cdef ParserOptions options
    append_bytes(options.filename, filename)
    append_bytes(options.delimiter, layout.delimiter)
    options.key_dtype, options.value_dtype = number_of(key_dtype), number_of(value_dtype)
    options.key_index, options.value_index = layout.key_index, layout.value_index
    options.vocab_size, options.offset = layout.vocab_size, layout.offset
    options.skip_lines = layout.skip_lines
    cdef unique_ptr[VocabularyParser] parser
    parser.reset(new VocabularyParser(options))
    cdef bytes piece
    for piece in pieces:
        if not parser.get().Feed(piece, len(piece)):
            break
    cdef Entries entries = parser.get().Finish()
    return pair_of(entries)


def initialize_from_lines(
    Tensor handle not None,
    Tensor keys not None,
    Tensor values not None,
    bytes filename not None,
    int64_t skipped_lines,
):
    """As `initialize`, with errors that name the lines of a file."""
    cdef TextSource source
    append_bytes(source.filename, filename)
    source.skipped_lines = skipped_lines
    static_engine_of(handle).Initialize(keys.value, values.value, source)


def live_count():
    """Lets tests find leaks."""
    return live_tables


def fix_secret(words):
    """Lets tests force collisions: new tables hash with these four words, until None is given."""
    cdef uint64_t[4] secret
    if words is not None:
        secret = words
    FixSecret(&secret[0] if words is not None else NULL)
