# The steps of an optimiser, on matrices of parameters by parameters.

cdef os_matrix square_of(array) except *:
    cdef ptrdiff_t size = len(array)
    return os_matrix(<double *> floats(array, size * size), size, size)


def cholesky(information, gross, double tolerance):
    """The lower factor, and the first column that adds too little to the earlier ones, or None."""
    factor, scale = information.copy(), gross.copy()
    cdef ptrdiff_t weak = os_cholesky(square_of(factor), floats(scale, len(factor)), tolerance)
    return factor, None if weak < 0 else weak


def cholesky_solve(factor, right):
    cdef ptrdiff_t size = len(factor)
    require(len(right) == size > 0)
    solved = right.copy()
    os_cholesky_solve(square_of(factor), os_matrix(output(solved, size), size, solved.size // size))
    return solved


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
