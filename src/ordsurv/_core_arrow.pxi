# csrc/design/arrow.c: columns as Polars and pandas 3 hold them, through Arrow's C stream interface.

cdef extern from "Python.h":
    void *PyCapsule_GetPointer(object, const char *) except NULL


cdef int arrow_call(int error) except -1:
    if error:
        raise OSError(error, "an Arrow column could not be read")
    return 0


cdef class Chunks:
    """A column's arrays, which stay where they are."""

    cdef os_arrow_array *c
    cdef ptrdiff_t count, rows
    cdef bytes format

    def __cinit__(self, column):
        capsule = column.__arrow_c_stream__(None)  # it releases the stream, which the arrays outlive
        cdef os_arrow_stream *stream = <os_arrow_stream *> PyCapsule_GetPointer(
            capsule, "arrow_array_stream"
        )
        cdef os_arrow_schema schema
        cdef void *grown
        arrow_call(stream.get_schema(stream, &schema))
        self.format = schema.format
        schema.release(&schema)
        while True:
            grown = realloc(self.c, (self.count + 1) * sizeof(os_arrow_array))
            if not grown:
                raise MemoryError
            self.c = <os_arrow_array *> grown
            arrow_call(stream.get_next(stream, &self.c[self.count]))
            if not self.c[self.count].release:
                break
            self.rows += self.c[self.count].length
            self.count += 1

    def __dealloc__(self):
        cdef ptrdiff_t k
        for k in range(self.count):
            self.c[k].release(&self.c[k])
        free(self.c)


def number_arrow(column):
    """Codes in the order of appearance, with -1 for a gap, and the first row of each."""
    cdef Chunks chunks = Chunks(column)
    require(chunks.format in (b"vu", b"u", b"U", b"C", b"S", b"I") and chunks.rows < 1 << 30)
    codes, firsts = np.empty(chunks.rows, np.int32), np.empty(chunks.rows, np.int32)
    cdef int32_t *by_row = <int32_t *> indices(codes, 0)
    cdef int32_t *by_code = <int32_t *> indices(firsts, 0)
    cdef char kind = chunks.format[0]
    cdef int32_t found
    with nogil:
        found = os_number_arrow(chunks.c, chunks.count, kind, by_row, by_code)
    if found < 0:
        raise MemoryError
    return codes, firsts[:found]


def arrow_floats(column):
    """A copy of float64 values, with NaN for a gap."""
    cdef Chunks chunks = Chunks(column)
    require(chunks.format == b"g")
    values = np.empty(chunks.rows)
    cdef double *to = output(values, 0)
    with nogil:
        os_arrow_floats(chunks.c, chunks.count, to)
    return values
