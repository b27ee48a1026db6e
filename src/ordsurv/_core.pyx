# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
"""The C kernels on NumPy arrays: shapes are checked, the GIL is released, nothing is decided."""

import os

import numpy as np

from cpython.buffer cimport *
from libc.math cimport INFINITY, fabs, isnan
from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcpy, memset

from ordsurv._kernels cimport *

_LANES = {"baseline": 2, "avx2": 4, "avx512": 8}
_cap = os.environ.get("ORDSURV_SIMD", "").strip().lower() or "avx512"
if _cap not in _LANES:
    raise ValueError(f"ORDSURV_SIMD must be one of {', '.join(_LANES)}, not {_cap!r}")
cdef const os_kernels *kernels = os_select(_LANES[_cap])

SIMD = kernels.name.decode()
MAX_DF = OS_MAX_DF
MAX_RATERS = OS_MAX_RATERS
LINKS = {
    "logit": OS_LOGIT,
    "probit": OS_PROBIT,
    "cloglog": OS_CLOGLOG,
    "loglog": OS_LOGLOG,
    "cauchit": OS_CAUCHIT,
}


cpdef ptrdiff_t padded(ptrdiff_t count):
    return os_padded(count)


cdef int require(bint condition) except -1:
    if not condition:
        raise ValueError("an array has the wrong shape for the native core")
    return 0


cdef int require_range(ptrdiff_t begin, ptrdiff_t end, ptrdiff_t size) except -1:
    return require(0 <= begin <= end <= size)


cdef void *entries(array, ptrdiff_t size, char kind, int flags) except? NULL:
    """A pointer to at least `size` entries of that buffer format (0 for any), or NULL for None.

    The caller keeps the array alive. A typed memoryview would cost three times as much.
    """
    if array is None:
        return NULL
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, flags | PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    cdef void *data = view.buf
    cdef const char *code = view.format + (view.format[0] in b"=<")  # a byte order may come first
    cdef bint fits = kind in (0, code[0]) and view.len >= size * view.itemsize
    PyBuffer_Release(&view)
    require(fits)
    return data


cdef const double *floats(array, ptrdiff_t size) except? NULL:
    return <const double *> entries(array, size, b"d", 0)


cdef double *output(array, ptrdiff_t size) except? NULL:
    return <double *> entries(array, size, b"d", PyBUF_WRITABLE)


cdef const int32_t *indices(array, ptrdiff_t size) except? NULL:
    return <const int32_t *> entries(array, size, b"i", 0)


cdef const unsigned char *flags_of(array, ptrdiff_t size) except? NULL:
    return <const unsigned char *> entries(array, size, b"?", 0)


cdef class Matrix:
    """Rows of float64, with the padding that the kernels read into."""

    cdef os_matrix c
    cdef object buffer, view

    def __cinit__(self, ptrdiff_t rows, ptrdiff_t columns, bint zeroed=True):
        self.buffer = (np.zeros if zeroed else np.empty)(rows * columns + 3 * OS_PAD)
        # On a cache line, since a vector that straddles two is slow to store and load again.
        cdef double *start = output(self.buffer, 0)
        self.c = os_matrix(start + (-<size_t> start) % 64 // 8, rows, columns)
        memset(self.c.values + rows * columns, 0, 2 * OS_PAD * sizeof(double))

    @property
    def values(self):
        """Made when first asked for, since scratch space never is."""
        cdef ptrdiff_t skipped
        if self.view is None:
            skipped = self.c.values - output(self.buffer, 0)
            flat = self.buffer[skipped : skipped + self.c.rows * self.c.columns]
            self.view = flat.reshape(self.c.rows, self.c.columns)
        return self.view

    def gram(self, weight, ptrdiff_t begin, ptrdiff_t end):
        """X' diag(weight) X over a range of rows; only the lower triangle is right."""
        require_range(begin, end, self.c.rows)
        cdef ptrdiff_t side = os_padded(self.c.columns)
        sums = np.zeros(side * side)
        cdef const double *w = floats(weight, end)
        cdef double *to = output(sums, 0)
        with nogil:
            kernels.gram(self.c, w, begin, end, to)
        return sums.reshape(side, side)[: self.c.columns, : self.c.columns]

    def add_rows_to(self, Matrix sums not None, unit, int32_t begin=0, weight=None):
        """Adds row i to row unit[i] - begin of `sums`, if there is such a row."""
        cdef int32_t end = begin + sums.c.rows
        require(sums.c.columns == self.c.columns)
        cdef const int32_t *by = indices(unit, self.c.rows)
        cdef const double *factor = floats(weight, self.c.rows)
        with nogil:
            os_sum_rows(self.c, factor, by, begin, end, sums.c.values)


cdef class RowSums:
    """A log-likelihood that is a sum over rows."""

    cdef ptrdiff_t rows
    cdef readonly ptrdiff_t size

    cdef bint add(self, arguments, os_sums sums, ptrdiff_t begin, ptrdiff_t end,
                  double *loglik) except -1:
        raise NotImplementedError

    cdef double run(self, arguments, os_sums sums, ptrdiff_t begin, ptrdiff_t end) except? -1:
        require_range(begin, end, self.rows)
        cdef double loglik = 0
        if not self.add(arguments, sums, begin, end, &loglik):
            raise MemoryError
        return loglik

    def derivatives(self, arguments, bint outer, ptrdiff_t begin, ptrdiff_t end):
        """The Hessian's rows, the gradient and the log-likelihood, in one flat array."""
        cdef ptrdiff_t side = os_padded(self.size)
        flat = np.zeros(side * side + side + 1)
        cdef double *to = output(flat, 0)
        cdef os_sums sums = os_sums(to + side * side, to, outer, NULL, NULL)
        to[side * side + side] = self.run(arguments, sums, begin, end)
        return flat

    def scores(self, arguments, unit, ptrdiff_t begin, ptrdiff_t end):
        """The scores of the range's rows, summed by `unit`, which has an entry for each."""
        require(len(unit) == end - begin and unit.min() >= 0)
        cdef Matrix table = Matrix(unit.max() + 1, os_padded(self.size))
        self.run(arguments, os_sums(NULL, NULL, False, table.c.values, indices(unit, 0)), begin, end)
        return table


include "_core_algebra.pxi"
include "_core_design.pxi"
include "_core_text.pxi"
include "_core_arrow.pxi"
include "_core_probability.pxi"
include "_core_cox.pxi"
include "_core_curves.pxi"
include "_core_lifetime.pxi"
include "_core_credit.pxi"
include "_core_ordinal.pxi"
include "_core_quantile.pxi"
include "_core_mixture.pxi"
