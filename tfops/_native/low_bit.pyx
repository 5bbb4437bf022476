# distutils: language = c++
"""The low-bit kernels on NumPy arrays. `tfops.subbyte` checks the arguments and calls these."""

import numpy as np

cimport numpy as cnp
from libc.stdint cimport int64_t

from tfops._native.host cimport raise_error

cnp.import_array()


cdef extern from "subbyte/convert.h" namespace "tfops::subbyte":
    cdef cppclass KernelFormat "tfops::subbyte::Format":
        const char* name
        int bits
        int bytes()
        bint is_integer()
        bint is_wide()

    const KernelFormat* kFormats
    int kFormatCount

    cdef enum class Direction:
        kUp
        kDown
        kNearest

    cdef cppclass Rounding:
        bint saturate
        Direction direction

    cdef cppclass Source:
        const KernelFormat* format
        const char* data
        int64_t count
        bint packed
        bint strided
        bint swapped
        int rank
        const int64_t* shape
        const int64_t* strides

    cdef cppclass Target:
        const KernelFormat* format
        char* data
        bint packed
        Rounding rounding

    cdef cppclass Blocks:
        @staticmethod
        Blocks Along(int64_t outer, int64_t length, int64_t inner, int64_t block_size)
        int64_t parameter_count

    cdef cppclass Scaling:
        Blocks blocks
        const KernelFormat* scale_format
        const char* scales
        const KernelFormat* zero_point_format
        const char* zero_points

    cdef cppclass Bands:
        int64_t outer
        int64_t length
        int64_t inner
        int64_t block_size
        int64_t count()

    cdef cppclass Scheme:
        const KernelFormat* elements
        const KernelFormat* scales
        float tensor_scale

    void Convert(const Source&, const Target&) except +raise_error
    void Quantize(const Source&, const Scaling&, const Target&) except +raise_error
    bint QuantizeBlocks(
        const Source&, const Bands&, Scheme&, char* scales, char* zero_points, const Target&
    ) except +raise_error
    void Dequantize(const Source&, const Scaling&, const Target&) except +raise_error
    int EncodeOne(const KernelFormat&, Rounding, float value)


ROUND_MODES = {"up": Direction.kUp, "down": Direction.kDown, "nearest": Direction.kNearest}


cdef class Format:
    """A format that the kernels know, with its NumPy dtype."""

    cdef const KernelFormat* kernel
    cdef readonly cnp.dtype dtype
    cdef readonly str name
    cdef readonly int bits
    cdef readonly bint is_integer
    cdef readonly bint is_wide

    def __cinit__(self, cnp.dtype dtype not None):
        self.dtype = dtype
        self.name = dtype.name
        self.kernel = &kFormats[<int> format_names().index(self.name)]
        self.bits = self.kernel.bits
        self.is_integer = self.kernel.is_integer()
        self.is_wide = self.kernel.is_wide()

    def packed_size(self, count):
        return (count * self.bits + 7) // 8

    def encode(self, float value, bint saturate):
        """The code of one float32, in a format of at most 16 bits."""
        cdef Rounding rounding
        require(self.bits <= 16)
        rounding.saturate = saturate
        return EncodeOne(self.kernel[0], rounding, value)


def format_names():
    return [kFormats[index].name.decode() for index in range(kFormatCount)]


cdef int require(bint condition) except -1:
    if not condition:
        raise ValueError("the arrays do not fit the low-bit kernel")
    return 0


cdef bint is_plain(cnp.ndarray array) noexcept:
    return cnp.PyArray_IS_C_CONTIGUOUS(array) and cnp.PyArray_ISNOTSWAPPED(array)


cdef class Conversion:
    """One pass from `source` to a new array.

    A source with `packed_shape` is a vector of packed bytes. With `pack`, so is the result.
    """

    cdef Source source
    cdef Target target
    cdef cnp.ndarray source_array
    cdef cnp.ndarray result

    def __cinit__(
        self,
        cnp.ndarray source not None,
        Format source_format not None,
        tuple packed_shape,
        Format target_format not None,
        bint pack,
        bint saturate=True,
        int direction=0,
    ):
        self.source.format = source_format.kernel
        self.source.packed = packed_shape is not None
        if self.source.packed:
            require(is_plain(source) and not pack)
            self.source_array = source
            self.result = np.empty(packed_shape, target_format.dtype)
            self.source.count = cnp.PyArray_SIZE(self.result)
            require(cnp.PyArray_NBYTES(source) == source_format.packed_size(self.source.count))
        else:
            self.read_array(source)
            if pack:
                self.result = np.empty((target_format.packed_size(self.source.count),), np.uint8)
            else:
                self.result = np.empty((<object> self.source_array).shape, target_format.dtype)
        self.source.data = cnp.PyArray_BYTES(self.source_array)
        self.target.format = target_format.kernel
        self.target.data = cnp.PyArray_BYTES(self.result)
        self.target.packed = pack
        self.target.rounding.saturate = saturate
        self.target.rounding.direction = <Direction> direction

    cdef int read_array(self, cnp.ndarray array) except -1:
        require(cnp.PyArray_ITEMSIZE(array) == self.source.format.bytes())
        self.source.count = cnp.PyArray_SIZE(array)
        if not is_plain(array):
            # A view of our own, whose shape no other thread can change during the call.
            array = array.view()
            self.source.strided = True
            self.source.swapped = not cnp.PyArray_ISNOTSWAPPED(array)
            self.source.rank = cnp.PyArray_NDIM(array)
            self.source.shape = <const int64_t*> cnp.PyArray_DIMS(array)
            self.source.strides = <const int64_t*> cnp.PyArray_STRIDES(array)
        self.source_array = array
        return 0

    def convert(self):
        Convert(self.source, self.target)
        return self.result

    def quantize(self, Parameters parameters not None):
        require(parameters.element_count == self.source.count and self.target.format.bits <= 16)
        Quantize(self.source, parameters.scaling, self.target)
        return self.result

    def quantize_blocks(
        self,
        cnp.ndarray scales not None,
        Format scale_format not None,
        cnp.ndarray zero_points,
        outer,
        length,
        inner,
        block_size,
    ):
        """Fills in the scales and zero points of a tensor seen as [outer, length, inner].

        Returns the packed codes and the tensor's scale, or None if a value is not finite.
        """
        cdef Bands bands
        cdef Scheme scheme
        cdef char* zero_point_codes = NULL
        require(outer * length * inner == self.source.count)
        if self.source.count == 0:
            return self.result, np.float32(1)
        require(min(outer, length, inner, block_size) > 0 and not self.source.packed)
        require(self.target.packed and self.target.format.bits in (4, 8))
        bands.outer, bands.length, bands.inner = outer, length, inner
        bands.block_size = min(block_size, length)
        scheme.elements, scheme.scales = self.target.format, scale_format.kernel
        count = bands.count() * inner
        require(is_plain(scales) and cnp.PyArray_NBYTES(scales) == count * scheme.scales.bytes())
        if zero_points is not None:
            require(is_plain(zero_points) and cnp.PyArray_NBYTES(zero_points) == count)
            zero_point_codes = cnp.PyArray_BYTES(zero_points)
        if not QuantizeBlocks(
            self.source, bands, scheme, cnp.PyArray_BYTES(scales), zero_point_codes, self.target
        ):
            return None
        # Copied as bits, since this thread may flush a subnormal that it converts.
        return self.result, np.frombuffer((<char*> &scheme.tensor_scale)[:4], np.float32)[0]

    def dequantize(self, Parameters parameters not None):
        require(parameters.element_count == self.source.count and self.source.format.bits <= 16)
        Dequantize(self.source, parameters.scaling, self.target)
        return self.result


cdef class Parameters:
    """The scales and zero points of a tensor seen as [outer, length, inner]."""

    cdef Scaling scaling
    cdef object element_count
    cdef tuple arrays

    def __cinit__(
        self,
        cnp.ndarray scales not None,
        Format scale_format not None,
        cnp.ndarray zero_points,
        Format zero_point_format,
        outer,
        length,
        inner,
        block_size,
    ):
        self.element_count = outer * length * inner
        self.arrays = (scales, zero_points)
        if self.element_count == 0:
            return
        require(min(outer, length, inner) > 0 and block_size >= 0)
        self.scaling.blocks = Blocks.Along(outer, length, inner, min(block_size, length))
        self.scaling.scales = self.codes_of(scales, scale_format)
        self.scaling.scale_format = scale_format.kernel
        if zero_points is not None:
            self.scaling.zero_points = self.codes_of(zero_points, zero_point_format)
            self.scaling.zero_point_format = zero_point_format.kernel

    cdef const char* codes_of(self, cnp.ndarray array, Format format) except NULL:
        require(format is not None and not format.is_wide and is_plain(array))
        require(
            cnp.PyArray_NBYTES(array) == self.scaling.blocks.parameter_count * format.kernel.bytes()
        )
        return cnp.PyArray_BYTES(array)
