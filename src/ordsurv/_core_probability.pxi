# csrc/probability. Each argument is a float64 array of one value, or of one for each of `out`.

cdef int set_arguments(os_argument *to, arrays, ptrdiff_t expected, ptrdiff_t count) except -1:
    require(len(arrays) == expected)
    for k, array in enumerate(arrays):
        require(len(array) in (1, count))
        to[k] = os_argument(floats(array, 0), len(array) == 1)
    return 0


cdef os_family family_of(int df, bint logistic) except *:
    require(logistic <= df <= OS_MAX_DF)
    return os_family(df, logistic)


def cdf2(arrays, double[::1] out, int df=0, bint logistic=False):
    cdef os_argument arguments[3]
    set_arguments(arguments, arrays, 3, out.shape[0])
    cdef os_family family = family_of(df, logistic)
    with nogil:
        kernels.cdf2(family, arguments, out.shape[0], &out[0])


def cdf3(arrays, double[::1] out):
    cdef os_argument arguments[6]
    set_arguments(arguments, arrays, 6, out.shape[0])
    with nogil:
        kernels.cdf3(arguments, out.shape[0], &out[0])


def logprob(arrays, double[::1] out, int df=0, bint logistic=False, gradient=None, hessian=None):
    """A rectangle's limits (lower, upper, lower, ...), then its one or three correlations."""
    cdef int dim = 2 if len(arrays) == 5 else 3
    cdef ptrdiff_t slots = 5 if dim == 2 else 9, count = out.shape[0]
    cdef os_argument arguments[OS_MAX_SLOTS]
    set_arguments(arguments, arrays, slots, count)
    require(dim == 2 or all([len(rho) == 1 for rho in arrays[6:]]))
    require((gradient is None) == (hessian is None))
    cdef double *first = output(gradient, slots * count)
    cdef double *second = output(hessian, slots * slots * count)
    cdef os_family family = family_of(df, logistic)
    with nogil:
        kernels.logprob(family, dim, arguments, count, &out[0], first, second)


def sequential(const double[:, ::1] root, const double[:, ::1] points, const double[:, ::1] limits,
               double[:, ::1] out, int df=0, bint logistic=False):
    """Boxes of any dimension by quasi-Monte Carlo; sequential.h describes the arrays."""
    cdef ptrdiff_t dim = root.shape[0]
    require(2 <= dim == root.shape[1] <= OS_MAX_RATERS and points.shape[0] >= dim - (not df))
    require(points.shape[1] % OS_PAD == 0 and out.shape[0] == limits.shape[0])
    require(limits.shape[1] == 2 * dim - 1 + out.shape[1])
    cdef os_family family = family_of(df, logistic)
    cdef bint done
    with nogil:
        done = kernels.sequential(family, view_of(root), view_of(points), view_of(limits), &out[0, 0])
    if not done:
        raise MemoryError


cdef os_matrix view_of(const double[:, ::1] array) noexcept nogil:
    cdef os_matrix view
    view.values, view.rows, view.columns = <double *> &array[0, 0], array.shape[0], array.shape[1]
    return view


def link_logprob(link, lower, upper, double[::1] out, slope=None):
    """log(F(upper) - F(lower)), and its derivative in a shift of the latent mean."""
    cdef ptrdiff_t count = out.shape[0]
    cdef os_link code = LINKS[link]
    cdef const double *below = floats(lower, count)
    cdef const double *above = floats(upper, count)
    cdef double *slopes = output(slope, count)
    with nogil:
        kernels.link_logprob(code, below, above, count, &out[0], slopes)


def level_probabilities(link, cuts, eta):
    """Rows by the levels between the cuts, which run from -inf to inf."""
    cdef ptrdiff_t count = len(eta), levels = len(cuts) - 1
    cdef os_link code = LINKS[link]
    result = np.empty((count, levels))
    cdef const double *limits = floats(cuts, levels + 1)
    cdef const double *shifts = floats(eta, count)
    cdef double *to = output(result, 0)
    with nogil:
        kernels.level_probabilities(code, limits, levels, shifts, count, to)
    return result
