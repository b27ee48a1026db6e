# csrc/design: packing columns, and putting rows in order.

STORAGE = {
    np.dtype(np.float64): OS_FLOAT64,
    np.dtype(np.float32): OS_FLOAT32,
    np.dtype(np.int64): OS_INT64,
    np.dtype(np.int32): OS_INT32,
    np.dtype(np.uint8): OS_UINT8,
    np.dtype(np.bool_): OS_UINT8,
}


cdef class Columns:
    """Columns where they lie, each as (values, rows in use or None, indicator's level or -1)."""

    cdef os_column *c
    cdef Py_buffer *views
    cdef ptrdiff_t count, rows
    cdef object sources

    def __cinit__(self, sources, ptrdiff_t rows):
        self.sources, self.rows = sources, rows
        self.c = <os_column *> calloc(len(sources) + 1, sizeof(os_column))
        self.views = <Py_buffer *> calloc(len(sources) + 1, sizeof(Py_buffer))
        if not self.c or not self.views:
            raise MemoryError
        cdef Py_buffer *view
        cdef os_storage storage
        for values, in_use, level in sources:
            storage = STORAGE[values.dtype]
            view = &self.views[self.count]
            PyObject_GetBuffer(values, view, PyBUF_STRIDES)
            self.count += 1
            require(view.ndim == 1 and (level < 0 or storage == OS_INT32))
            require(view.shape[0] == rows if in_use is None else in_use[rows - 1] < view.shape[0])
            self.c[self.count - 1] = os_column(
                <const char *> view.buf, view.strides[0], indices(in_use, rows),
                storage if level < 0 else OS_INDICATOR, level,
            )

    def __dealloc__(self):
        cdef ptrdiff_t j
        for j in range(self.count):
            PyBuffer_Release(&self.views[j])
        free(self.views)
        free(self.c)

    def centre_and_scale(self):
        require(self.rows > 0)
        centre, scale = np.empty(self.count), np.empty(self.count)
        kernels.centres(self.c, self.count, self.rows, output(centre, 0), output(scale, 0))
        return centre, scale

    def pack(self, Matrix x not None, centre, scale, place, weight, ptrdiff_t begin, ptrdiff_t end):
        """Fills `x` from a range of source rows, and returns rows of three summaries:
        each column's largest size, its weighted sum, and its weighted sum of squares."""
        require_range(begin, end, self.rows)
        require(x.c.columns == self.count and (place is not None or x.c.rows in (0, self.rows)))
        summaries = np.zeros(3 * self.count)
        cdef const double *centres = floats(centre, self.count)
        cdef const double *scales = floats(scale, self.count)
        cdef const int32_t *places = indices(place, end)
        cdef const double *weights = floats(weight, end)
        cdef double *to = output(summaries, 0)
        with nogil:
            kernels.pack(self.c, x.c, centres, scales, places, begin, end, weights, to)
        return summaries.reshape(self.count, 3).T

    def predict(self, centre, beta):
        """(x - centre)'beta, and the largest size of x - centre: NaN if a value is not finite."""
        result = np.empty(self.rows)
        cdef const double *centres = floats(centre, self.count)
        cdef const double *slopes = floats(beta, self.count)
        cdef double *to = output(result, 0)
        cdef double size
        with nogil:
            size = kernels.predict(self.c, self.count, centres, slopes, self.rows, to)
        return result, size

    def products(self, skipped, centre, by_row, ptrdiff_t begin, ptrdiff_t end):
        """(x - centre)'by_row, over a range of rows; 0 for a column that is skipped."""
        require_range(begin, end, self.rows)
        result = np.empty(self.count)
        cdef const double *centres = floats(centre, self.count)
        cdef const double *v = floats(by_row, end)
        cdef const unsigned char *skip = flags_of(skipped, self.count)
        cdef double *to = output(result, 0)
        with nogil:
            kernels.column_products(self.c, self.count, skip, centres, v, begin, end, to)
        return result

    def copy(self):
        """As floats, with a row for each column."""
        cdef Matrix copy = Matrix(self.count, self.rows, zeroed=False)
        with nogil:
            kernels.copy_columns(self.c, copy.c)
        return copy.values

    def contiguous(self):
        """These, or a copy if some lie across a matrix's rows, where a pass down one is slow."""
        cdef ptrdiff_t j
        for j in range(self.count):
            if abs(self.c[j].stride) > 16:
                return Columns([(column, None, -1) for column in self.copy()], self.rows)
        return self


cdef class Descent:
    """Its arrays are os_descent's in ordsurv.h, less their padding."""

    cdef os_descent c
    cdef object inputs
    cdef uint64_t rounds
    cdef readonly object point, slope, curvature, residual, shift

    def __cinit__(self, Columns x not None, centre, scale, lasso, ridge, double total_curvature):
        cdef ptrdiff_t size = x.count, side = os_padded(x.rows)
        cdef Matrix by_row = Matrix(3, side)
        self.point, self.slope = np.zeros((2, size))
        self.curvature, self.residual, self.shift = by_row.values[:, : x.rows]
        self.inputs = x, centre, scale, lasso, ridge
        self.c = os_descent(
            x.c, x.rows, floats(centre, size), floats(scale, size), floats(lasso, size),
            floats(ridge, size), output(self.point, 0), output(self.slope, 0), total_curvature,
            by_row.c.values, by_row.c.values + side, by_row.c.values + 2 * side,
        )

    def wanted(self, double share):
        """The columns in the model, and those whose slope is over that share of their penalty."""
        cdef ptrdiff_t size = len(self.point), j
        found = np.empty(size, bool)
        cdef cbool *to = <cbool *> flags_of(found, size)
        for j in range(size):
            to[j] = self.c.point[j] != 0 or fabs(self.c.slope[j]) > share * self.c.lasso[j]
        return found

    def take_turns(self, chosen):
        turns = chosen.astype(np.int32)
        cdef int32_t *left = <int32_t *> indices(turns, 0)
        cdef ptrdiff_t count = len(turns)
        cdef double moved
        require(largest(left, count) < len(self.point))
        self.rounds += 1
        with nogil:
            moved = kernels.descend(&self.c, left, count, self.rounds)
        return moved


def predict_rows(matrix, centre, beta):
    """Columns.predict, for a matrix in C order."""
    cdef os_matrix x
    x.rows, x.columns = matrix.shape
    x.values = <double *> floats(matrix, x.rows * x.columns)
    result = np.empty(x.rows)
    cdef const double *centres = floats(centre, x.columns)
    cdef const double *slopes = floats(beta, x.columns)
    cdef double *to = output(result, 0)
    cdef double size
    with nogil:
        size = kernels.predict_rows(x, centres, slopes, to)
    return result, size


cdef in_place(void (*kernel)(double *, ptrdiff_t) noexcept nogil, values):
    """For a contiguous array of any shape, which it returns."""
    cdef ptrdiff_t count = values.size
    cdef double *to = output(values, count)
    with nogil:
        kernel(to, count)
    return values


def exp(values):
    return in_place(kernels.exp, values)


def log(values):
    return in_place(kernels.log, values)


def index_grid(grid, ptrdiff_t buckets):
    """What `rank` needs to narrow its search."""
    cdef ptrdiff_t size = len(grid)
    require(buckets > 0)
    starts = np.zeros(buckets + 1, np.int32)
    cdef const double *marks = floats(grid, max(size, 1))
    cdef int32_t *to = <int32_t *> indices(starts, 0)
    with nogil:
        kernels.index_grid(marks, size, to, buckets)
    return starts


def rank(grid, starts, values, ranks, ptrdiff_t begin, ptrdiff_t end):
    """Sets a range of ranks to np.searchsorted(grid, values, side="right")."""
    cdef ptrdiff_t size = len(grid), buckets = len(starts) - 1
    cdef const double *marks = floats(grid, max(size, 1))
    cdef const int32_t *index = indices(starts, 2)
    require(index[buckets] == size and 0 <= begin <= end)
    cdef const double *given = floats(values, end)
    cdef int32_t *to = <int32_t *> entries(ranks, end, b"i", PyBUF_WRITABLE)
    with nogil:
        kernels.rank(marks, size, index, buckets, given + begin, end - begin, to + begin)


def offset_wholes(values):
    """Each value less the least, or -1 for NaN; that least; and which offsets occur. None unless
    the values are whole numbers that lie close together."""
    cdef ptrdiff_t rows = len(values)
    cdef Columns column = Columns([(values, None, -1)], rows)
    cdef double ends[2]
    cdef bint are_whole
    with nogil:
        are_whole = kernels.whole_range(column.c, rows, ends)
    if not are_whole or ends[1] - ends[0] > min(2 * rows + 4096, 1 << 30):
        return None
    cdef ptrdiff_t span = <ptrdiff_t> (ends[1] - ends[0]) + 1
    codes, occurs = np.empty(rows, np.int32), np.zeros(span + 1, bool)
    cdef int32_t *by_row = <int32_t *> indices(codes, 0)
    cdef cbool *by_value = <cbool *> flags_of(occurs, 0)
    with nogil:
        kernels.offset_wholes(column.c, rows, ends[0], span, by_row, by_value)
    return codes, int(ends[0]), occurs[1:]


def number_by_appearance(codes, ptrdiff_t span):
    """In place. It returns the codes, which come below `span`."""
    cdef ptrdiff_t count = len(codes)
    table = np.zeros(span, np.int32)
    cdef int32_t *by_row = <int32_t *> entries(codes, count, b"i", PyBUF_WRITABLE)
    cdef int32_t *by_code = <int32_t *> indices(table, 0)
    require(largest(by_row, count) < span)
    with nogil:
        os_number_by_appearance(by_row, count, by_code)
    return codes


def look_up(table, codes):
    """table[codes], for int32 on both sides. NumPy would first copy the codes to int64."""
    cdef ptrdiff_t count = codes.size, size = len(table)
    found = np.empty(codes.shape, np.int32)
    cdef const int32_t *values = indices(table, 1)
    cdef const int32_t *by = indices(codes, count)
    cdef int32_t *to = <int32_t *> indices(found, 0)
    require(largest(by, count) < size)
    with nogil:
        os_look_up(values, size, by, count, to)
    return found


def merge_ties(ordered, double tolerance):
    """Moves the first of each run of tied values to the front, and returns their number."""
    cdef ptrdiff_t kept = len(ordered)
    cdef double *values = output(ordered, kept)
    with nogil:
        kept = os_merge_ties(values, kept, tolerance)
    return kept


def tie_grid(ordered, double tolerance):
    cdef ptrdiff_t count = len(ordered)
    grid = np.empty(count)
    os_tie_grid(floats(ordered, count), count, tolerance, output(grid, 0))
    return grid


def within(values, double least, double most):
    """Are all these contiguous floats in that closed range, and so none NaN?"""
    cdef ptrdiff_t count = values.size
    cdef const double *given = floats(values, count)
    cdef bint inside
    with nogil:
        inside = kernels.within(given, count, least, most)
    return inside


cdef int32_t largest(const int32_t *values, ptrdiff_t count) noexcept:
    cdef int32_t found
    with nogil:
        found = kernels.largest_code(values, count)
    return found


def tally(key, ptrdiff_t keys, weight, chosen):
    """The weight of the chosen rows, by their keys, none of which is negative."""
    cdef ptrdiff_t count = len(key)
    sums = np.zeros(keys)
    cdef const int32_t *by = indices(key, count)
    cdef const double *weights = floats(weight, count)
    cdef const unsigned char *flags = flags_of(chosen, count)
    cdef double *to = output(sums, 0)
    require(largest(by, count) < keys)
    with nogil:
        os_tally(by, weights, flags, count, keys, to)
    return sums


def running_sums(values, key, order, bint backwards):
    """See os_running_sums. No key is negative, and `order` is a permutation."""
    cdef ptrdiff_t count = len(values)
    cdef const double *given = floats(values, count)
    cdef const int32_t *by = indices(key, count)
    cdef const int32_t *turns = indices(order, count)
    require(largest(turns, count if turns else 0) < count)
    sums, result = np.zeros(largest(by, count if by else 0) + 2), np.empty(count)
    cdef double *so_far = output(sums, 0)
    cdef double *to = output(result, 0)
    with nogil:
        os_running_sums(given, by, turns, count, backwards, so_far, to)
    return result


cdef sort_keys(key, ptrdiff_t keys, place, order):
    cdef ptrdiff_t count = len(key)
    starts = np.zeros(keys + 2, np.int32)
    cdef const int32_t *by = indices(key, count)
    require(largest(by, count) < keys)
    cdef int32_t *bounds = <int32_t *> indices(starts, 0)
    cdef int32_t *places = <int32_t *> indices(place, count)
    cdef int32_t *rows = <int32_t *> indices(order, count)
    with nogil:
        os_counting_sort(by, count, bounds, keys, places, rows)
    return starts[: keys + 1]


def counting_sort(key, ptrdiff_t keys):
    """Each row's place in a stable sort (-1 for a negative key), and where each key starts."""
    place = np.empty(len(key), np.int32)
    return place, sort_keys(key, keys, place, None)


def rows_by_key(key, ptrdiff_t keys):
    """The rows in that order, without those of a negative key, and where each key starts."""
    order = np.empty(len(key), np.int32)
    starts = sort_keys(key, keys, None, order)
    return order[: starts[keys]], starts


def move(values, place, ptrdiff_t rows):
    """values[i] at place[i] of a new array of `rows` entries, unless that is -1."""
    if values is None or place is None:
        return values
    require(len(values) == len(place) and values.itemsize in (4, 8))
    moved = np.empty(rows, values.dtype)
    cdef const void *source = entries(values, len(place), 0, 0)
    cdef void *target = entries(moved, rows, 0, PyBUF_WRITABLE)
    cdef const int32_t *places = indices(place, 0)
    cdef ptrdiff_t count = len(place), size = values.itemsize
    require(largest(places, count) < rows)
    with nogil:
        os_move(source, size, places, count, target)
    return moved
