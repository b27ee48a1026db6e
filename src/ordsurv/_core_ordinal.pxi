# csrc/ordinal. Ranges are of rows; os_ordinal in ordsurv.h describes the arrays.

cdef class Ordinal(RowSums):
    """Its arguments are (order, point, pairs)."""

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
        self.rows, self.size = rows, size

    cdef bint add(self, arguments, os_sums sums, ptrdiff_t begin, ptrdiff_t end,
                  double *loglik) except -1:
        order, point, pairs = arguments
        require(order == 1 or (order in (2, 3) and pairs is not None))
        cdef os_ordinal model = self.c
        model.order = order
        model.point = floats(point, model.size)
        model.pairs = floats(pairs, 3 * len(self.inputs[5]))
        with nogil:
            return kernels.ordinal_terms(&model, begin, end, sums, loglik)
