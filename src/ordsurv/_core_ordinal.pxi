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


_STEP_FAMILIES = {
    "cumulative": OS_CUMULATIVE,
    "sequential": OS_SEQUENTIAL,
    "adjacent": OS_ADJACENT,
    "stereotype": OS_STEREOTYPE,
}


cdef class Steps(RowSums):
    """`parts` are the nominal, location and scale or trend columns. Its argument is the point."""

    cdef os_steps c
    cdef object inputs

    def __cinit__(self, family, link, int levels, parts, steps, grade, weight, offset):
        nominal, location, third = parts
        cdef ptrdiff_t rows = len(grade), j
        cdef bint derived = family == "stereotype"
        cdef Columns columns = Columns([(x, None, -1) for part in parts for x in part], rows)
        for j in range(columns.count):
            require(columns.c[j].storage == OS_FLOAT64)
        require(largest(indices(grade, rows), rows) < levels and not (derived and len(nominal)))
        self.inputs = (columns, steps, grade, weight, offset)
        self.c = os_steps(
            family=_STEP_FAMILIES[family], link=LINKS[link], levels=levels,
            nominal=len(nominal) + derived, location=len(location), third=len(third),
            columns=columns.c, steps=floats(steps, levels - 1), grade=indices(grade, rows),
            weight=floats(weight, rows), offset=floats(offset, rows), point=NULL,
        )
        self.rows = rows
        self.size = (1 + self.c.nominal) * (levels - 1) + self.c.location + self.c.third

    cdef bint add(self, arguments, os_sums sums, ptrdiff_t begin, ptrdiff_t end,
                  double *loglik) except -1:
        cdef os_steps model = self.c
        model.point = floats(arguments, self.size)
        with nogil:
            return kernels.step_terms(&model, begin, end, sums, loglik)


cdef class Visits(RowSums):
    """Its arguments are (point, correlation). It has equations, and no log-likelihood."""

    cdef os_visits c
    cdef object inputs
    cdef readonly object square, lagged

    def __cinit__(self, Matrix x not None, int levels, bint equal, grade, visit, weight):
        cdef ptrdiff_t rows = x.c.rows
        require(grade is not None and visit is not None and weight is not None)
        self.inputs = (x, grade, visit, weight)
        self.square, self.lagged = np.empty((2, rows))
        self.c = os_visits(
            x=x.c, levels=levels, equal=equal, grade=indices(grade, rows),
            visit=indices(visit, rows), weight=floats(weight, rows),
            square=output(self.square, rows), lagged=output(self.lagged, rows), correlation=0,
            cuts=NULL, slopes=NULL,
        )
        self.rows, self.size = rows, levels - 1 + x.c.columns

    cdef bint add(self, arguments, os_sums sums, ptrdiff_t begin, ptrdiff_t end,
                  double *loglik) except -1:
        cdef os_visits model = self.c
        point, model.correlation = arguments
        filled = np.zeros(self.size + OS_PAD)
        filled[: self.size] = point
        model.cuts = floats(filled, 0)
        model.slopes = model.cuts + (model.levels - 1)
        with nogil:
            return kernels.visit_terms(&model, begin, end, sums)

    def moments(self, arguments, ptrdiff_t begin, ptrdiff_t end):
        """Sets `square` and `lagged` for the range's rows, until the next sum over them."""
        self.run(arguments, os_sums(NULL, NULL, False, NULL, NULL), begin, end)
