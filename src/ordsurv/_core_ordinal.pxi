# csrc/ordinal. Ranges are of rows; os_ordinal in ordsurv.h describes the arrays.

cdef class Ordinal:
    cdef os_ordinal c
    cdef object inputs

    def __cinit__(self, Matrix x not None, cut, group, weight, offset, link, int df,
                  bint separate, pair_place, ptrdiff_t size):
        cdef ptrdiff_t rows = x.c.rows
        cdef int raters = cut.shape[0]
        require(cut.shape[1] == rows and cut.flags.c_contiguous and cut.max() + 1 < size)
        require(size >= (raters if separate else 1) * os_padded(x.c.columns))
        groups = 1 if group is None else group.max() + 1
        self.inputs = (x, cut, group, weight, offset, pair_place)
        self.c = os_ordinal(
            x=x.c, raters=raters, order=1, link=LINKS[link], df=df, separate=separate,
            cut=indices(cut.reshape(-1), 0), group=indices(group, rows),
            weight=floats(weight, rows), offset=floats(offset, rows), size=size, point=NULL,
            pair_place=indices(pair_place, groups * raters * (raters - 1) // 2), pairs=NULL,
        )

    cdef double run(self, int order, point, pairs, os_ordinal_sums sums, ptrdiff_t begin,
                    ptrdiff_t end) except? -1:
        require_range(begin, end, self.c.x.rows)
        require(1 <= order <= 3)
        cdef os_ordinal model = self.c
        model.order = order
        model.point = floats(point, model.size)
        require(order == 1 or pairs is not None)
        model.pairs = floats(pairs, 3 * len(self.inputs[5]))
        cdef double loglik
        cdef bint done
        with nogil:
            done = kernels.ordinal_terms(&model, begin, end, sums, &loglik)
        if not done:
            raise MemoryError
        return loglik

    def derivatives(self, int order, point, pairs, bint outer, ptrdiff_t begin, ptrdiff_t end):
        """The Hessian's rows, the gradient and the log-likelihood, in one flat array."""
        cdef ptrdiff_t side = os_padded(self.c.size)
        flat = np.zeros(side * side + side + 1)
        cdef double *to = output(flat, 0)
        cdef os_ordinal_sums sums = os_ordinal_sums(to + side * side, to, outer, NULL, NULL)
        to[side * side + side] = self.run(order, point, pairs, sums, begin, end)
        return flat

    def scores(self, int order, point, pairs, unit, ptrdiff_t begin, ptrdiff_t end):
        """The scores of the range's rows, summed by `unit`, which has an entry for each."""
        require(len(unit) == end - begin and unit.min() >= 0)
        cdef Matrix table = Matrix(unit.max() + 1, os_padded(self.c.size))
        cdef const int32_t *by = indices(unit, 0)
        self.run(order, point, pairs, os_ordinal_sums(NULL, NULL, False, table.c.values, by), begin, end)
        return table
