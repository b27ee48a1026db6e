# csrc/survival: parametric lifetimes. os_lifetime and os_spells in ordsurv.h describe the arrays.

CLOCKS = {"spline": OS_SPLINE, "gompertz": OS_GOMPERTZ, "piecewise": OS_PIECEWISE}
MAX_CLOCK = OS_MAX_CLOCK


cdef class Lifetime:
    """A link and a clock at given parameters; `point` ends with Q, used by the link "gamma"."""

    cdef os_lifetime c
    cdef object inputs

    def __cinit__(self, link, clock, knots, point):
        cdef ptrdiff_t size = len(knots)
        require((1 if clock == "piecewise" else 2) <= size <= OS_MAX_CLOCK)
        self.inputs = knots, point
        self.c = os_lifetime(
            OS_GAMMA if link == "gamma" else LINKS[link], CLOCKS[clock], size,
            floats(knots, size), floats(point, size + 1),
        )

    def read_clock(self, const double[::1] time):
        """Rows of u, log u', and u's derivative in each of the clock's parameters."""
        result = np.empty((self.c.size + 2, time.shape[0]))
        cdef double *to = output(result.reshape(-1), 0)
        cdef bint done
        with nogil:
            done = kernels.read_clock(self.c, &time[0], time.shape[0], to)
        if not done:
            raise MemoryError
        return result

    def log_survival(self, const double[::1] z):
        """Rows of log S(z), and its derivatives in z and Q."""
        result = np.empty((3, z.shape[0]))
        cdef double *to = output(result.reshape(-1), 0)
        with nogil:
            kernels.log_survival(self.c, &z[0], z.shape[0], to)
        return result


cdef class Spells(RowSums):
    """Its arguments are (Lifetime, padded coefficients)."""

    cdef os_spells c
    cdef ptrdiff_t clock_size
    cdef object inputs

    def __cinit__(self, Matrix x not None, ending, time, upper, entry, weight, offset,
                  ptrdiff_t clock_size):
        cdef ptrdiff_t rows = x.c.rows
        require(upper is not None or ending.max() < OS_INTERVAL)
        self.inputs = (x, ending, time, upper, entry, weight, offset)
        self.c = os_spells(
            x.c, indices(ending, rows), floats(time, rows), floats(upper, rows),
            floats(entry, rows), floats(weight, rows), floats(offset, rows),
        )
        self.rows, self.clock_size = rows, clock_size
        self.size = os_padded(x.c.columns) + clock_size + 1

    cdef bint add(self, arguments, os_sums sums, ptrdiff_t begin, ptrdiff_t end,
                  double *loglik) except -1:
        cdef Lifetime lifetime = <Lifetime?> arguments[0]
        require(lifetime.c.size == self.clock_size)
        cdef const double *beta = floats(arguments[1], os_padded(self.c.x.columns))
        with nogil:
            return kernels.lifetime_terms(&self.c, lifetime.c, beta, begin, end, sums, loglik)
