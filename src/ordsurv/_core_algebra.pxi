# The steps of an optimiser, on matrices of parameters by parameters.

cdef os_matrix square_of(array) except *:
    cdef ptrdiff_t size = len(array)
    return os_matrix(<double *> floats(array, size * size), size, size)


cdef os_matrix room_for(ptrdiff_t rows, ptrdiff_t columns) except *:
    """With what csrc/cholesky.h reads past the end. The caller frees it."""
    cdef double *values = <double *> calloc(rows * columns + OS_OVERRUN, sizeof(double))
    if not values:
        raise MemoryError
    return os_matrix(values, rows, columns)


cdef class Cholesky:
    """From a lower triangle. `weak` is the first column that adds too little to earlier ones."""

    cdef os_matrix c
    cdef readonly object weak

    def __cinit__(self, information, gross, double tolerance):
        information, gross = np.ascontiguousarray(information), np.ascontiguousarray(gross)
        cdef os_matrix given = square_of(information)
        cdef ptrdiff_t size = given.rows, i, j
        self.c = room_for(size, size)
        for i in range(size):
            for j in range(i, size):
                self.c.values[i * size + j] = given.values[j * size + i]
        i = kernels.cholesky(self.c, floats(gross, size), tolerance)
        self.weak = None if i < 0 else i

    def __dealloc__(self):
        free(self.c.values)

    def solve(self, right):
        require(len(right) == self.c.rows > 0)
        solved = right.copy()
        cdef ptrdiff_t count = solved.size
        cdef double *to = output(solved, count)
        cdef os_matrix work = room_for(self.c.rows, count // self.c.rows)
        memcpy(work.values, to, count * sizeof(double))
        kernels.cholesky_solve(self.c, work, False)
        memcpy(to, work.values, count * sizeof(double))
        free(work.values)
        return solved

    def inverse(self):
        cdef ptrdiff_t size = self.c.rows, i, j
        inverse = np.empty((size, size))
        cdef double *to = output(inverse, 0)
        cdef os_matrix work = room_for(size, size)
        for i in range(size):
            work.values[i * size + i] = 1
        kernels.cholesky_solve(self.c, work, True)
        for i in range(size):
            for j in range(i + 1):
                to[i * size + j] = to[j * size + i] = work.values[i * size + j]
        free(work.values)
        return inverse


def symmetric_difference(first, second, ptrdiff_t size):
    """From the lower triangles of two padded, flat sums; also the diagonal of the first, which
    comes after a padded vector."""
    cdef ptrdiff_t side = os_padded(size), i, j
    cdef const double *plus = floats(first, side + side * side) + side
    cdef const double *minus = floats(second, side * side)
    difference, diagonal = np.empty((size, size)), np.empty(size)
    cdef double *to = output(difference, 0)
    cdef double *own = output(diagonal, 0)
    for i in range(size):
        own[i] = plus[i * side + i]
        for j in range(i + 1):
            to[i * size + j] = to[j * size + i] = plus[i * side + j] - minus[i * side + j]
    return difference, diagonal


def penalty_size(lasso, ridge, point):
    cdef ptrdiff_t size = len(point), j
    cdef const double *first = floats(lasso, size)
    cdef const double *second = floats(ridge, size)
    cdef const double *b = floats(point, size)
    cdef double total = 0
    for j in range(size):
        total += first[j] * fabs(b[j]) + second[j] * b[j] * b[j] / 2
    return total


def lasso(information, slope, penalty, point, double tolerance, double greatest):
    """Moves `point` and `slope`: see csrc/lasso.h. Is it done, and what is `greatest` now?"""
    cdef os_matrix matrix = square_of(information)
    cdef double *slopes = output(slope, matrix.rows)
    cdef double *to = output(point, matrix.rows)
    cdef const double *penalties = floats(penalty, matrix.rows)
    cdef bint is_done
    with nogil:
        is_done = kernels.lasso(matrix, slopes, penalties, tolerance, &greatest, to)
    return is_done, greatest
