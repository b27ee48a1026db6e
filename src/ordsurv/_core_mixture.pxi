# csrc/ordinal/mixture.h; os_mixture in ordsurv.h describes the arrays.

MAX_CLUSTERS = OS_MAX_CLUSTERS


cdef class Mixture:
    cdef os_mixture c
    cdef object inputs
    cdef ptrdiff_t rows
    cdef readonly ptrdiff_t width

    def __cinit__(self, const int32_t[:, ::1] grades, weight, ptrdiff_t levels, ptrdiff_t clusters):
        require(0 < clusters <= OS_MAX_CLUSTERS and 0 <= np.min(grades) <= np.max(grades) <= levels)
        self.inputs, self.rows = (grades, weight), grades.shape[0]
        self.c.grades, self.c.weight = &grades[0, 0], floats(weight, self.rows)
        self.c.columns, self.c.levels, self.c.clusters = grades.shape[1], levels, clusters
        self.c.width = self.width = (clusters + OS_PAD - 1) // OS_PAD * OS_PAD

    def sums(self, const double[:, :, ::1] logprob, log_share, const int32_t[:, ::1] groups,
             const double[::1] mass, scores, members, ptrdiff_t begin, ptrdiff_t end):
        """Sums over a range of rows, and over allocations of the columns, each with its `mass`.

        `scores` is None, or (entries, their places, the shares' places, size). The flat result has
        the counts; with `scores`, their covariance and each allocation's gradient; and last each
        allocation's log-likelihood.
        """
        cdef os_mixture model = self.c
        cdef ptrdiff_t count = groups.shape[0], side = 0, k
        cdef ptrdiff_t kinds = logprob.shape[0] * logprob.shape[1], cells = kinds * model.width
        require_range(begin, end, self.rows)
        require(logprob.shape[1] == model.levels + 1 and logprob.shape[2] == model.width)
        require(groups.shape[1] == model.columns and mass.shape[0] == count)
        require(largest(&groups[0, 0], count * model.columns) < logprob.shape[0])
        model.logprob, model.log_share = &logprob[0, 0, 0], floats(log_share, model.width)
        if scores is not None:
            score, place, share_place, model.size = scores
            model.entries, side = len(score) // (kinds * model.clusters), os_padded(model.size)
            model.score, model.place = floats(score, 0), indices(place, len(score))
            model.share_place = indices(share_place, model.clusters)
            require(largest(model.place, len(score)) < model.size)
            require(largest(model.share_place, model.clusters) < model.size)

        # Sums that straddle cache lines would stall each row on the one before.
        flat = np.zeros(cells + (side + count) * side + count + OS_PAD)
        k = -(<size_t> output(flat, 0) // sizeof(double)) % OS_PAD
        flat = flat[k : len(flat) - OS_PAD + k]
        cdef double *to = output(flat, 0)
        cdef double *logliks = to + cells + (side + count) * side
        cdef double *by_row = output(members, end * model.width)
        cdef double *products = to + cells if side else NULL
        cdef os_sums sums = os_sums(NULL, products, False, NULL, NULL)
        cdef bint done = True
        with nogil:
            for k in range(count):
                model.group, sums.gradient = &groups[k, 0], to + cells + (side + k) * side
                done &= kernels.mixture_terms(
                    &model, begin, end, mass[k], to,
                    by_row + begin * model.width if by_row else NULL, sums, logliks + k,
                )
        if not done:
            raise MemoryError
        return flat
