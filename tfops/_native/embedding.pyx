# distutils: language = c++
"""The kernels of embedding tables. A write returns the keys and rows that left, or None."""

from libc.stdint cimport int64_t, uint64_t
from libcpp.memory cimport unique_ptr
from libcpp.utility cimport move
from libcpp.vector cimport vector

from tfops._native.cpp cimport DType, Shape, Value, string_view
from tfops._native.host cimport raise_error
from tfops._native.tensor cimport Tensor, kept, new_tensor

import os

from tfops._base.errors import invalid_argument

ctypedef const Value* ValuePointer


cdef extern from "embedding/row_source.h" namespace "tfops":
    cdef enum class Combiner(int):
        pass

    cdef enum class Form(int):
        pass

    cdef enum class Access(int):
        kPeek, kUse, kCreate

    cdef cppclass BagOptions:
        Combiner combiner
        const Value* offsets
        bint offsets_have_end
        const Value* weights
        const Value* padding_key

    cdef cppclass NativeBags "tfops::Bags":
        NativeBags(const Value& keys) except +raise_error
        NativeBags(const Value& keys, const BagOptions& options) except +raise_error
        const Value& keys()
        void CheckGradient(const Value& gradient, int64_t dim) except +raise_error

    cdef cppclass RowSource:
        pass

    cdef cppclass FoundSlots:
        pass

    cdef cppclass Feature:
        RowSource* table
        const NativeBags* bags
        FoundSlots found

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
        double power, l1, l2, shrinkage, beta
        int64_t StateWidth(int64_t dim)

    cdef cppclass Evicted:
        int64_t count
        Value keys
        Value values

    cdef cppclass Snapshot:
        Value keys
        Value values
        Value state
        Value last_steps
        Value waiting
        int64_t steps

    cdef cppclass Lifetime:
        int64_t max_size, admit_after, steps_to_live

    cdef cppclass WrittenArrays:
        int error
        int64_t steps, rows, waiting, key_bytes

    cdef cppclass EmbeddingTable(RowSource):
        EmbeddingTable(
            DType key_dtype, int64_t dim, Initializer initializer, Optimizer optimizer,
            Lifetime lifetime, int64_t steps
        ) except +raise_error
        int64_t Size() except +raise_error
        int64_t Steps() except +raise_error
        Value Contains(const Value& keys) except +raise_error
        Value Lookup(const Value& keys, Access access, Evicted* evicted) except +raise_error
        Evicted Insert(
            const Value& keys, const Value& values, const Value* state, const Value* last_steps
        ) except +raise_error
        void Expect(int64_t rows) except +raise_error
        void InsertWaiting(const Value& entries) except +raise_error
        WrittenArrays Write(int descriptor, int64_t offset) except +raise_error
        Evicted Apply(const Value& keys, const Value& gradients) except +raise_error
        void Remove(const Value& keys) except +raise_error
        void SetOptimizer(Optimizer optimizer) except +raise_error
        Snapshot Export(bint with_state) except +raise_error
        void CheckKeys(const Value& keys) except +raise_error
        void CheckRows(
            const Value& keys, const Value& rows, const char* argument
        ) except +raise_error

cdef extern from "embedding/pooling.h" namespace "tfops":
    void PoolFeatures(
        vector[Feature]& features, Access access, vector[Value]& pooled,
        vector[Evicted]& evicted
    ) except +raise_error
    Value PoolMatrix(
        const Value& rows, const Value& places, const NativeBags& bags
    ) except +raise_error

cdef extern from "embedding/stepping.h" namespace "tfops":
    void StepFeatures(
        const vector[Feature]& features, const vector[ValuePointer]& gradients,
        vector[Evicted]& evicted
    ) except +raise_error

cdef extern from "embedding/frozen_table.h" namespace "tfops":
    cdef cppclass Secret:
        uint64_t& operator[](size_t index)

    cdef cppclass FrozenImage:
        Secret secret
        Value pilots
        Value records
        Value texts

    cdef cppclass FrozenTable(RowSource):
        FrozenTable(
            DType key_dtype, Form form, int64_t dim, const FrozenImage& image
        ) except +raise_error
        void Guard(string_view place) except +raise_error
        int64_t size()
        Value Keys() except +raise_error
        Value Contains(const Value& keys) except +raise_error

    FrozenImage ArrangeRows(const Value& keys, const Value& rows) except +raise_error

cdef extern from "embedding/quantize_rows.h" namespace "tfops":
    Value QuantizeRows(const Value& keys, const Value& values, Form form) except +raise_error

cdef extern from "arrays/grouping.h" namespace "tfops":
    cdef cppclass Numbering:
        Value firsts
        Value places

    Numbering NumberKeys(const Value& keys) except +raise_error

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
    optimizer.beta_1, optimizer.beta_2, optimizer.initial_state = numbers[3:6]
    optimizer.power, optimizer.l1, optimizer.l2, optimizer.shrinkage, optimizer.beta = numbers[6:]
    return optimizer


cdef const Value* value_or_null(Tensor tensor) noexcept:
    if tensor is None:
        return NULL
    return &tensor.value


cdef class Bags:
    """A checked batch of bags. See csrc/embedding/bags.h.

    With `keep` it copies what it would borrow, so that the caller may then reuse its arrays. It
    then also remembers where a lookup found its keys, which speeds up the step that follows.
    """

    cdef unique_ptr[NativeBags] native
    cdef readonly Tensor keys, offsets, weights, padding_key
    cdef readonly int combiner
    cdef readonly bint offsets_have_end
    cdef bint is_kept
    cdef FoundSlots found  # Only used under the GIL.

    def __cinit__(
        self, Tensor keys not None, int combiner, Tensor offsets=None, Tensor weights=None,
        Tensor padding_key=None, bint offsets_have_end=False, bint keep=False,
    ):
        if keep:
            keys, offsets, weights, padding_key = [
                None if each is None else kept(each)
                for each in (keys, offsets, weights, padding_key)
            ]
        self.keys, self.offsets, self.weights = keys, offsets, weights
        self.padding_key, self.offsets_have_end = padding_key, offsets_have_end
        self.combiner, self.is_kept = combiner, keep
        cdef BagOptions options
        options.combiner, options.offsets_have_end = <Combiner>combiner, offsets_have_end
        options.offsets, options.weights = value_or_null(offsets), value_or_null(weights)
        options.padding_key = value_or_null(padding_key)
        self.native.reset(new NativeBags(keys.value, options))

    def used_keys(self):
        """The keys that are not padding, as a vector."""
        cdef Tensor keys = new_tensor()
        keys.value, keys.owner = self.native.get().keys(), self.keys
        return keys

    def check_dtype(self, key_dtype):
        if self.keys.dtype is not key_dtype:
            raise invalid_argument(
                f"`keys` must be {key_dtype.name} for this table, but is {self.keys.dtype.name}"
            )

    def check_gradient(self, Tensor gradient not None, int64_t dim):
        self.native.get().CheckGradient(gradient.value, dim)

    def pool(self, Tensor rows not None, Tensor places not None):
        """Pools rows that have been looked up: that of `used_keys()[i]` is `rows[places[i]]`."""
        cdef Tensor pooled = new_tensor()
        pooled.value = PoolMatrix(rows.value, places.value, self.native.get()[0])
        return pooled


cdef class NativeEngine:
    """A table in this process, live or frozen."""

    cdef RowSource* source

    cdef tuple pair_for_evicted(self):
        return None

    def pool(self, Bags bags not None, int access):
        cdef vector[Evicted] evicted
        cdef Tensor pooled = new_tensor()
        cdef tuple pair = self.pair_for_evicted()
        alone = pooled, None
        with_evicted = alone if pair is None else (pooled, pair)
        pool_into([pooled], (self,), (bags,), access, evicted)
        return alone if filled_or_none(pair, evicted[0]) is None else with_evicted


cdef int list_features(vector[Feature]& features, tuple engines, tuple bags) except -1:
    cdef Feature feature
    for engine, batch in zip(engines, bags, strict=True):
        if engine is None or batch is None or (<NativeEngine?>engine).source == NULL:
            raise TypeError("a feature needs a table and bags")
        feature.table, feature.bags = (<NativeEngine>engine).source, (<Bags?>batch).native.get()
        feature.found = (<Bags>batch).found
        features.push_back(feature)
    return 0


cdef int pool_into(
    list results, tuple engines, tuple bags, int access, vector[Evicted]& evicted
) except -1:
    cdef vector[Feature] features
    cdef vector[Value] pooled
    cdef size_t f
    list_features(features, engines, bags)
    PoolFeatures(features, <Access>access, pooled, evicted)
    for f in range(pooled.size()):
        (<Tensor>results[f]).value = move(pooled[f])
        if (<Bags>bags[f]).is_kept:
            (<Bags>bags[f]).found = features[f].found
    return 0


cdef int step_all(tuple engines, tuple bags, tuple gradients, vector[Evicted]& evicted) except -1:
    cdef vector[Feature] features
    cdef vector[ValuePointer] pointers
    list_features(features, engines, bags)
    for _, gradient in zip(bags, gradients, strict=True):
        if gradient is None:
            raise TypeError("a feature needs a gradient")
        pointers.push_back(&(<Tensor?>gradient).value)
    StepFeatures(features, pointers, evicted)
    return 0


def pool_features(engines, bags, int access):
    """The pooled rows of each feature. Rows that leave a table are dropped. See pooling.h."""
    cdef vector[Evicted] evicted
    cdef tuple tables = tuple(engines)
    cdef list results = [new_tensor() for _ in tables]
    pool_into(results, tables, tuple(bags), access, evicted)
    return results


def step_features(engines, bags, gradients):
    """One step of each table. Rows that leave one are dropped. See stepping.h."""
    cdef vector[Evicted] evicted
    step_all(tuple(engines), tuple(bags), tuple(gradients), evicted)


cdef class LocalEngine(NativeEngine):
    """See csrc/embedding/embedding_table.h. `optimizer` and `lifetime` list their structs' fields.

    A write makes the objects that it returns first, so that it cannot fail once it has applied.
    """

    cdef unique_ptr[EmbeddingTable] table
    cdef bint evicts
    cdef readonly int64_t state_width

    def __cinit__(
        self, key_dtype, int64_t dim, int distribution, float scale, uint64_t seed,
        tuple optimizer not None, tuple lifetime not None, int64_t steps,
    ):
        cdef Initializer initializer
        initializer.distribution = <Distribution>distribution
        initializer.scale, initializer.seed = scale, seed
        cdef DType number = <DType><int>key_dtype._enum
        cdef Optimizer rule = optimizer_from(optimizer)
        self.state_width = rule.StateWidth(dim)
        cdef Lifetime life
        life.max_size, life.admit_after, life.steps_to_live = lifetime
        self.table.reset(new EmbeddingTable(number, dim, initializer, rule, life, steps))
        self.source, self.evicts = self.table.get(), life.max_size > 0 or life.steps_to_live > 0

    cdef tuple pair_for_evicted(self):
        return (new_tensor(), new_tensor()) if self.evicts else None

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
        cdef Access access = Access.kCreate if creates else Access.kUse
        rows.value = self.table.get().Lookup(keys.value, access, &evicted)
        return alone if filled_or_none(pair, evicted) is None else with_evicted

    def peek(self, Tensor keys not None):
        cdef Tensor rows = new_tensor()
        rows.value = self.table.get().Lookup(keys.value, Access.kPeek, NULL)
        return rows

    def insert(
        self, Tensor keys not None, Tensor values not None, Tensor state=None,
        Tensor last_steps=None,
    ):
        cdef tuple pair = self.pair_for_evicted()
        cdef Evicted evicted = self.table.get().Insert(
            keys.value, values.value, value_or_null(state), value_or_null(last_steps)
        )
        return filled_or_none(pair, evicted)

    def expect(self, int64_t rows):
        self.table.get().Expect(rows)

    def insert_waiting(self, Tensor entries not None):
        self.table.get().InsertWaiting(entries.value)

    def apply(self, Tensor keys not None, Tensor gradients not None):
        cdef tuple pair = self.pair_for_evicted()
        cdef Evicted evicted = self.table.get().Apply(keys.value, gradients.value)
        return filled_or_none(pair, evicted)

    def step(self, tuple bags not None, tuple gradients not None):
        cdef vector[Evicted] evicted
        cdef tuple pair = self.pair_for_evicted()
        step_all((self,) * len(bags), bags, gradients, evicted)
        return filled_or_none(pair, evicted[0]) if bags else None

    def remove(self, Tensor keys not None):
        self.table.get().Remove(keys.value)

    def set_optimizer(self, tuple optimizer not None):
        self.table.get().SetOptimizer(optimizer_from(optimizer))

    def export(self, bint with_state):
        cdef Snapshot copy = self.table.get().Export(with_state)
        return taken(copy.keys), taken(copy.values), taken(copy.state), copy.steps

    def contents(self):
        """The steps and a Snapshot's tensors, in the order of `insert` and then `waiting`."""
        cdef Snapshot copy = self.table.get().Export(True)
        return (
            copy.steps, taken(copy.keys), taken(copy.values), taken(copy.state),
            taken(copy.last_steps), taken(copy.waiting),
        )

    def write(self, int descriptor, int64_t offset):
        """Returns the steps, and the numbers of rows, of waiting keys and of the keys' bytes."""
        cdef WrittenArrays written = self.table.get().Write(descriptor, offset)
        if written.error:
            raise OSError(written.error, os.strerror(written.error))
        return written.steps, written.rows, written.waiting, written.key_bytes

    def check_keys(self, Tensor keys not None):
        self.table.get().CheckKeys(keys.value)

    def check_rows(self, Tensor keys not None, Tensor rows not None, bytes argument not None):
        self.table.get().CheckRows(keys.value, rows.value, argument)


cdef class FrozenEngine(NativeEngine):
    """See csrc/embedding/frozen_table.h. `arrange_rows` gives the last four arguments."""

    cdef unique_ptr[FrozenTable] table
    cdef readonly tuple secret
    cdef readonly Tensor pilots, records
    cdef Tensor texts, stamp_place

    def __cinit__(
        self, key_dtype, int form, int64_t dim, secret, Tensor pilots not None,
        Tensor records not None, Tensor texts,
    ):
        cdef FrozenImage image
        cdef uint64_t[4] words = secret
        for i in range(4):
            image.secret[i] = words[i]
        image.pilots, image.records = pilots.value, records.value
        if texts is not None:
            image.texts = texts.value
        self.secret, self.pilots, self.records, self.texts = tuple(secret), pilots, records, texts
        self.table.reset(new FrozenTable(<DType><int>key_dtype._enum, <Form>form, dim, image))
        self.source = self.table.get()

    def guard(self, Tensor place not None):
        self.stamp_place = place
        self.table.get().Guard(string_view(place.value.bytes(), place.value.size()))

    def size(self):
        return self.table.get().size()

    def keys(self):
        cdef Tensor keys = new_tensor()
        keys.value = self.table.get().Keys()
        return keys

    def contains(self, Tensor keys not None):
        cdef Tensor found = new_tensor()
        found.value = self.table.get().Contains(keys.value)
        return found

    def lookup(self, Tensor keys not None, bint _creates):
        cdef unique_ptr[NativeBags] bags
        bags.reset(new NativeBags(keys.value))
        cdef Feature feature
        feature.table, feature.bags = self.source, bags.get()
        cdef vector[Feature] features
        features.push_back(feature)
        cdef vector[Value] pooled
        cdef vector[Evicted] evicted
        PoolFeatures(features, Access.kPeek, pooled, evicted)
        return taken(pooled[0]), None

    def export(self, bint _with_state):
        keys = self.keys()
        return keys, self.lookup(keys, False)[0], None, 0


def quantize_rows(Tensor keys not None, Tensor values not None, int form):
    cdef Tensor rows = new_tensor()
    rows.value = QuantizeRows(keys.value, values.value, <Form>form)
    return rows


def arrange_rows(Tensor keys not None, Tensor rows not None):
    cdef FrozenImage image = ArrangeRows(keys.value, rows.value)
    texts = taken(image.texts) if keys.value.dtype() == DType.kString else None
    return [image.secret[i] for i in range(4)], taken(image.pilots), taken(image.records), texts


def number_keys(Tensor keys not None):
    """Where each distinct key first stands, and the number of each key among those."""
    cdef Numbering numbering = NumberKeys(keys.value)
    return taken(numbering.firsts), taken(numbering.places)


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
