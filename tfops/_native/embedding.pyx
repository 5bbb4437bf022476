# distutils: language = c++
"""The kernels of embedding tables. A write returns the keys and rows that left, or None."""

from libc.stdint cimport int64_t, uint64_t
from libcpp.memory cimport unique_ptr
from libcpp.utility cimport move
from libcpp.vector cimport vector

from tfops._native.cpp cimport DType, Shape, Value
from tfops._native.host cimport raise_error
from tfops._native.tensor cimport Tensor, new_tensor

ctypedef const Value* ValuePointer


cdef extern from "embedding/embedding_table.h" namespace "tfops":
    cdef enum class Distribution(int):
        pass

    cdef enum class Rule(int):
        pass

    cdef cppclass Initializer:
        Distribution distribution
        float scale
        uint64_t seed

    cdef cppclass Optimizer:
        Rule rule
        double learning_rate, epsilon, beta_1, beta_2, initial_state

    cdef cppclass Evicted:
        int64_t count
        Value keys
        Value values

    cdef cppclass Snapshot:
        Value keys
        Value values
        Value state
        int64_t steps

    cdef cppclass EmbeddingTable:
        EmbeddingTable(
            DType key_dtype, int64_t dim, Initializer initializer, Optimizer optimizer,
            int64_t max_size, int64_t steps
        ) except +raise_error
        int64_t Size() except +raise_error
        int64_t Steps() except +raise_error
        Value Contains(const Value& keys) except +raise_error
        Value Lookup(const Value& keys, bint creates, Evicted* evicted) except +raise_error
        Evicted Insert(
            const Value& keys, const Value& values, const Value* state
        ) except +raise_error
        Evicted Apply(const Value& keys, const Value& gradients) except +raise_error
        void Remove(const Value& keys) except +raise_error
        void SetOptimizer(Optimizer optimizer) except +raise_error
        Snapshot Export(bint with_state) except +raise_error
        void CheckKeys(const Value& keys) except +raise_error
        void CheckRows(
            const Value& keys, const Value& rows, const char* argument
        ) except +raise_error

cdef extern from "arrays/grouping.h" namespace "tfops":
    cdef cppclass Groups:
        Value keys
        Value places

cdef extern from "embedding/partition.h" namespace "tfops":
    cdef cppclass Partition:
        Groups groups
        Value last_uses
        vector[int64_t] bounds

    Partition PartitionKeys(const Value& keys, int64_t shards, bint once) except +raise_error

cdef extern from "embedding/rows.h" namespace "tfops":
    Value StitchRows(
        const vector[ValuePointer]& parts, const Value& places, int64_t width
    ) except +raise_error


cdef Tensor taken(Value& value):
    cdef Tensor tensor = new_tensor()
    tensor.value = move(value)
    return tensor


cdef tuple filled_or_none(tuple pair, Evicted& evicted):
    if evicted.count == 0:
        return None
    (<Tensor>pair[0]).value = move(evicted.keys)
    (<Tensor>pair[1]).value = move(evicted.values)
    return pair


cdef Optimizer optimizer_from(tuple numbers) except *:
    cdef Optimizer optimizer
    optimizer.rule = <Rule><int>numbers[0]
    optimizer.learning_rate, optimizer.epsilon = numbers[1:3]
    optimizer.beta_1, optimizer.beta_2, optimizer.initial_state = numbers[3:]
    return optimizer


cdef class LocalEngine:
    """See csrc/embedding/embedding_table.h. `optimizer` lists the fields of its struct.

    A write makes the objects that it returns first, so that it cannot fail once it has applied.
    """

    cdef unique_ptr[EmbeddingTable] table
    cdef bint is_bounded

    def __cinit__(
        self, key_dtype, int64_t dim, int distribution, float scale, uint64_t seed,
        tuple optimizer not None, int64_t max_size, int64_t steps,
    ):
        cdef Initializer initializer
        initializer.distribution = <Distribution>distribution
        initializer.scale, initializer.seed = scale, seed
        cdef DType number = <DType><int>key_dtype._enum
        cdef Optimizer rule = optimizer_from(optimizer)
        self.table.reset(new EmbeddingTable(number, dim, initializer, rule, max_size, steps))
        self.is_bounded = max_size > 0

    cdef tuple pair_for_evicted(self):
        return (new_tensor(), new_tensor()) if self.is_bounded else None

    def size(self):
        return self.table.get().Size()

    def steps(self):
        return self.table.get().Steps()

    def contains(self, Tensor keys not None):
        cdef Tensor found = new_tensor()
        found.value = self.table.get().Contains(keys.value)
        return found

    def lookup(self, Tensor keys not None, bint creates):
        cdef Evicted evicted
        cdef Tensor rows = new_tensor()
        cdef tuple pair = self.pair_for_evicted() if creates else None
        alone = rows, None
        with_evicted = alone if pair is None else (rows, pair)
        rows.value = self.table.get().Lookup(keys.value, creates, &evicted)
        return alone if filled_or_none(pair, evicted) is None else with_evicted

    def insert(self, Tensor keys not None, Tensor values not None, Tensor state=None):
        cdef const Value* given = NULL
        if state is not None:
            given = &state.value
        cdef tuple pair = self.pair_for_evicted()
        cdef Evicted evicted = self.table.get().Insert(keys.value, values.value, given)
        return filled_or_none(pair, evicted)

    def apply(self, Tensor keys not None, Tensor gradients not None):
        cdef tuple pair = self.pair_for_evicted()
        cdef Evicted evicted = self.table.get().Apply(keys.value, gradients.value)
        return filled_or_none(pair, evicted)

    def remove(self, Tensor keys not None):
        self.table.get().Remove(keys.value)

    def set_optimizer(self, tuple optimizer not None):
        self.table.get().SetOptimizer(optimizer_from(optimizer))

    def export(self, bint with_state):
        cdef Snapshot copy = self.table.get().Export(with_state)
        return taken(copy.keys), taken(copy.values), taken(copy.state), copy.steps

    def check_keys(self, Tensor keys not None):
        self.table.get().CheckKeys(keys.value)

    def check_rows(self, Tensor keys not None, Tensor rows not None, bytes argument not None):
        self.table.get().CheckRows(keys.value, rows.value, argument)


def partition_keys(Tensor keys not None, int64_t shards, bint exactly_once=True):
    """Returns each shard's keys, and the rest of a Partition. See partition.h."""
    cdef Partition split = PartitionKeys(keys.value, shards, exactly_once)
    cdef Tensor listed = taken(split.groups.keys), part
    cdef list parts = []
    cdef int64_t shard, first
    for shard in range(shards):
        first = split.bounds[shard]
        part = new_tensor()
        part.value = listed.value.View(Shape(1, split.bounds[shard + 1] - first), first)
        parts.append(part)
    return parts, taken(split.groups.places), taken(split.last_uses), split.bounds


def stitch_rows(tuple parts not None, Tensor places not None, int64_t width):
    cdef vector[ValuePointer] pointers
    cdef Tensor rows = new_tensor()
    for part in parts:
        pointers.push_back(&(<Tensor?>part).value)
    rows.value = StitchRows(pointers, places.value, width)
    return rows
