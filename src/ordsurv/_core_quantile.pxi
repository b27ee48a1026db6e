# csrc/ordinal/quantile.h, which describes the coordinates and the natural parameters.

PAD = OS_PAD


cdef class Quantile:
    """`priors` holds sigma's two numbers, the shape's two, and the variance of a log gap."""

    cdef os_quantile c
    cdef object inputs
    cdef readonly ptrdiff_t size
    cdef ptrdiff_t naturals

    def __cinit__(self, const double[:, ::1] x, grade, weight, int levels, double quantile,
                  double cut, bounds, prior_root, priors):
        cdef ptrdiff_t columns = x.shape[0], rows = x.shape[1]
        require(rows % OS_PAD == 0 and levels >= (3 if cut else 2))
        require(largest(indices(grade, rows), rows) < levels)
        self.inputs = (x, grade, weight, prior_root, priors)
        self.size = columns + levels - 2 + (bounds[1] > bounds[0])
        self.naturals = columns + levels + 1
        cdef const double *numbers = floats(priors, 5)
        self.c = os_quantile(
            x=view_of(x), grade=indices(grade, rows), weight=floats(weight, rows), levels=levels,
            size=self.size, quantile=quantile, cut=cut, lower=bounds[0], upper=bounds[1],
            prior_root=floats(prior_root, columns * columns), sigma_prior=numbers,
            shape_prior=numbers + 2, gap_variance=numbers[4],
        )

    def prior(self, const double[:, ::1] points):
        """For each point, the log prior and the natural parameters."""
        cdef ptrdiff_t count = points.shape[0], k
        require(points.shape[1] == self.size)
        logs, naturals = np.empty(count), np.empty((count, self.naturals))
        cdef double[::1] to = logs
        cdef double[:, ::1] natural = naturals
        with nogil:
            for k in range(count):
                to[k] = kernels.quantile_prior(&self.c, &points[k, 0], &natural[k, 0])
        return logs, naturals

    def loglik(self, const double[:, ::1] naturals, ptrdiff_t begin, ptrdiff_t end, each=None):
        """Of a range of rows, under each set of parameters; `each` gets it for every row too."""
        cdef ptrdiff_t count = naturals.shape[0], k
        require_range(begin, end, self.c.x.columns)
        require(naturals.shape[1] == self.naturals and begin % OS_PAD == end % OS_PAD == 0)
        logs = np.empty(count)
        cdef double[::1] to = logs
        cdef double *rows = output(each, count * (end - begin))
        with nogil:
            for k in range(count):
                to[k] = kernels.quantile_loglik(&self.c, &naturals[k, 0], begin, end,
                                                rows + k * (end - begin) if rows else NULL)
        return logs

    def moves(self, const double[::1] centre, const double[:, ::1] root, double df,
              const double[:, ::1] noise, const double[::1] state):
        """The state after each move."""
        require(centre.shape[0] == root.shape[0] == root.shape[1] == self.size)
        require(noise.shape[1] == self.size + 3 and state.shape[0] == self.size + 2)
        states = np.empty((noise.shape[0], self.size + 2))
        cdef double[:, ::1] to = states
        cdef bint done
        with nogil:
            done = kernels.quantile_moves(&self.c, &centre[0], &root[0, 0], df, view_of(noise),
                                          &state[0], &to[0, 0])
        if not done:
            raise MemoryError
        return states


def quantile_chances(const double[:, ::1] x, double quantile, const double[:, ::1] draws,
                     const double[::1] share):
    """The levels' probabilities, averaged over draws of the natural parameters: levels by rows."""
    cdef os_quantile model
    model.x, model.quantile, model.levels = view_of(x), quantile, draws.shape[1] - x.shape[0] - 1
    require(x.shape[1] % OS_PAD == 0 and model.levels >= 2 and share.shape[0] == draws.shape[0])
    chances = np.zeros((model.levels, x.shape[1]))
    cdef double[:, ::1] to = chances
    with nogil:
        kernels.quantile_chances(&model, view_of(draws), &share[0], &to[0, 0])
    return chances
