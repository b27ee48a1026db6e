# csrc/survival. Ranges are of steps; os_cox in ordsurv.h describes the arrays.

def risk_keys(by_exit, by_entry, event, int32_t steps):
    """Each row's key, or -1 if no step lies in its spell; and how many of those have an event."""
    cdef ptrdiff_t rows = len(by_exit), idle_events = 0, i
    key = np.empty(rows, np.int32)
    cdef int32_t *to = <int32_t *> indices(key, 0)
    cdef const int32_t *exits = indices(by_exit, rows)
    cdef const int32_t *entered = indices(by_entry, rows)
    cdef const unsigned char *flags = flags_of(event, rows)
    cdef int32_t is_idle
    with nogil:
        for i in range(rows):
            is_idle = exits[i] == (entered[i] if entered else 0)
            to[i] = (2 * (steps - exits[i]) + flags[i]) | -is_idle
            idle_events += is_idle & flags[i]
    return key, idle_events


cdef class CoxMeans:
    """Each step's mean covariates, kept from a sweep for the residuals.

    `gap` and `tilt` end with a row of zeros, so that an untied step's -1 indexes them too.
    """

    cdef os_cox_means c
    cdef readonly Matrix mean, gap, tilt

    def __cinit__(self, Matrix mean not None, ptrdiff_t tied_steps, ptrdiff_t first):
        cdef ptrdiff_t columns = mean.c.columns
        self.mean = mean
        self.gap, self.tilt = Matrix(tied_steps + 1, columns), Matrix(tied_steps + 1, 4)
        self.c = os_cox_means(first, columns, mean.c.values, self.gap.c.values, self.tilt.c.values)


cdef class Cox:
    """A sweep leaves the jumps in `hazard`, and `accumulate_hazard` may write over them."""

    cdef os_cox c
    cdef object inputs, offset, emphasis, cumulative
    cdef Matrix tree
    cdef readonly Matrix hazard, shift
    cdef readonly object risk, relief, tied

    def __cinit__(self, Matrix x not None, sets, weight, count, offset, tied):
        cdef ptrdiff_t rows = len(sets.key), steps = sets.steps, strata = len(sets.bounds) - 1
        cdef const int32_t *key = indices(sets.key, rows)
        require(steps > 0 and rows <= x.c.rows and (rows == 0 or key[rows - 1] < 2 * steps))
        cdef const int32_t *numbers = indices(tied, steps)
        risk, relief = np.empty(rows), np.zeros(largest(numbers, steps if numbers else 0) + 2)
        self.hazard = Matrix(steps + 1, 1, zeroed=False)
        self.inputs, self.offset = (x, sets, weight, count), offset
        self.risk, self.relief, self.tied = risk, relief[1:], tied
        self.c = os_cox(
            x=os_matrix(x.c.values, rows, x.c.columns), steps=steps, strata=strata,
            weight=floats(weight, rows), count=floats(count, rows), offset=floats(offset, rows),
            key=key, bounds=indices(sets.bounds, 2), tied=numbers,
            leaves_at=indices(sets.leaves_at, rows), leaves=indices(sets.leaves, steps + 1),
            leavers=indices(sets.leavers, 0), risk=output(risk, 0), at_risk=NULL,
            hazard=self.hazard.c.values, relief=output(relief, 1) + 1, tree=NULL, shift=NULL,
            emphasis=NULL, lingering=NULL, lingering_x=NULL, is_rough=False,
        )
        require(self.c.bounds[0] == 0 and self.c.bounds[strata] == steps)

    def release_offset(self):
        """Once the risks are final."""
        self.offset, self.c.offset = None, NULL

    def roughen(self):
        self.c.is_rough = True

    def emphasise(self, emphasis):
        self.emphasis, self.c.emphasis = emphasis, floats(emphasis, self.c.steps)

    def use_tree(self, bint wanted):
        self.cumulative = None
        self.tree = Matrix(2 * self.c.steps, os_node_size(self.c.x.columns)) if wanted else None
        self.shift = Matrix(self.c.steps, 1) if wanted else None
        self.c.tree = self.tree.c.values if wanted else NULL
        self.c.shift = self.shift.c.values if wanted else NULL

    def risks(self, beta, change, ptrdiff_t begin, ptrdiff_t end):
        require_range(begin, end - 1, self.c.steps - 1)
        cdef const double *b = floats(beta, os_padded(self.c.x.columns))
        cdef double *to = output(change, 1 + os_padded(self.c.x.columns))
        cdef double event_sum
        with nogil:
            event_sum = kernels.cox_risks(&self.c, b, begin, end, to)
        return event_sum

    def departures(self, change, ptrdiff_t begin, ptrdiff_t end):
        require_range(begin, end - 1, self.c.steps - 1)
        require(self.c.leaves != NULL)
        cdef double *to = output(change, 1 + os_padded(self.c.x.columns))
        with nogil:
            kernels.cox_departures(&self.c, begin, end, to)

    def grow_tree(self):
        require(self.c.tree != NULL)
        with nogil:
            kernels.cox_grow_tree(&self.c)

    def sweep(self, carry, bint products, CoxMeans means, at_risk, ptrdiff_t begin, ptrdiff_t end,
              lingering=None, Matrix lingering_x=None):
        """The means' products, if asked for, and then these steps' part of the log-likelihood."""
        require_range(begin, end, self.c.steps)
        cdef os_cox c = self.c
        c.at_risk = output(at_risk, end - begin)
        if lingering is not None:
            require(lingering_x is not None and lingering_x.values.shape == (end - begin, c.x.columns))
            c.lingering, c.lingering_x = floats(lingering, end - begin), lingering_x.c.values
        cdef ptrdiff_t side = os_padded(self.c.x.columns)
        cdef Matrix scratch = Matrix(1, os_sweep_scratch(self.c.x.columns))
        cdef const double *start = floats(carry, 1 + side)
        sums = np.zeros(products * side * side + 1)
        cdef double *outer = output(sums, 0)
        cdef const os_cox_means *kept = NULL if means is None else self.checked(means)
        with nogil:
            kernels.cox_sweep(
                &c, begin, end, start, scratch.c.values, outer + products * side * side,
                outer if products else NULL, kept,
            )
        return sums

    cdef os_cox_means *checked(self, CoxMeans means) except NULL:
        require(means.mean.c.rows > self.c.steps and means.gap.c.rows > len(self.relief))
        require_range(means.c.first, means.c.first + means.c.width, self.c.x.columns)
        return &means.c

    cdef ptrdiff_t sums_size(self, ptrdiff_t width) noexcept:
        return 2 * self.c.steps * os_node_size(width) if self.c.tree else (self.c.steps + 1) * width

    def accumulate(self, Matrix jumps not None):
        """Running sums of the jumps, which have a spare row; in their memory, but for a tree."""
        require(jumps.c.rows == self.c.steps + 1)
        sums = np.empty(self.sums_size(jumps.c.columns)) if self.c.tree else jumps.values
        cdef double *to = output(sums, 0)
        with nogil:
            kernels.cox_accumulate(&self.c, jumps.c, to)
        return sums

    def accumulate_hazard(self):
        """The methods from here on need this after each sweep."""
        self.cumulative = self.accumulate(self.hazard)

    cdef const double *hazard_sums(self) except NULL:
        require(self.cumulative is not None)
        return floats(self.cumulative, self.sums_size(1))

    def jumps(self, ptrdiff_t begin, ptrdiff_t end, out=None):
        require_range(begin, end, self.c.steps)
        jumps = np.empty(end - begin) if out is None else out
        cdef double *to = output(jumps, end - begin)
        with nogil:
            kernels.cox_jumps(&self.c, begin, end, to)
        return jumps

    def information(self, bint gross, ptrdiff_t begin, ptrdiff_t end):
        """The score, and then X'WX if it is asked for. This range is of rows."""
        require_range(begin, end, self.c.x.rows)
        cdef ptrdiff_t side = os_padded(self.c.x.columns)
        cdef const double *hazards = self.hazard_sums()
        sums = np.zeros(side + gross * side * side)
        cdef double *to = output(sums, 0)
        with nogil:
            kernels.cox_information(&self.c, hazards, begin, end, to, to + side if gross else NULL)
        return sums

    def exposures(self):
        result = np.empty(self.c.x.rows + 1)
        cdef const double *sums = self.hazard_sums()
        cdef double *to = output(result, 0)
        to[self.c.x.rows] = 0
        with nogil:
            kernels.cox_exposures(&self.c, sums, to)
        return result

    def own_scores(self, CoxMeans means not None, ptrdiff_t begin, ptrdiff_t end):
        jumps = self.jumps(begin, end)
        cdef const double *by_step = floats(jumps, 0)
        cdef const os_cox_means *kept = self.checked(means)
        cdef const double *sums = self.hazard_sums()
        with nogil:
            kernels.cox_own_scores(&self.c, kept, sums, by_step, begin, end)

    def shared_scores(self, CoxMeans means not None, cumulative, ptrdiff_t begin, ptrdiff_t end):
        require_range(begin, end, self.c.steps)
        cdef const os_cox_means *kept = self.checked(means)
        cdef const double *sums = floats(cumulative, self.sums_size(kept.width))
        with nogil:
            kernels.cox_shared_scores(&self.c, kept, sums, begin, end)


def judge_digits(at_risk, bounds, ptrdiff_t begin, ptrdiff_t end):
    """See judge_digits in csrc/survival/cox_sweep.h. `at_risk` is that of the range alone."""
    cdef os_cox c
    cdef double verdict[2]
    c.at_risk, c.bounds = output(at_risk, end - begin), indices(bounds, 2)
    c.strata = len(bounds) - 1
    require_range(begin, end, c.bounds[c.strata])
    with nogil:
        kernels.judge_digits(&c, begin, end, verdict)
    return verdict[0], verdict[1]


cdef class Lingering:
    """Ranges are of lingering rows; csrc/survival/lingering.h describes the arrays."""

    cdef os_lingering c
    cdef ptrdiff_t count, steps, side
    cdef object inputs

    def __cinit__(self, Matrix x not None, ptrdiff_t in_sets, row, until, log_weight, fade):
        self.count, self.steps, self.side = len(row), len(fade), os_padded(x.c.columns)
        risk = np.empty(self.count)
        self.inputs = x, row, until, log_weight, fade, risk
        self.c = os_lingering(
            x.c, indices(row, 0), indices(until, self.count), floats(log_weight, self.count),
            floats(fade, 0), output(risk, 0), self.count, in_sets,
        )
        require(largest(self.c.row, self.count) < x.c.rows)
        require(largest(self.c.until, self.count) <= self.steps)

    def risks(self, beta, ptrdiff_t begin, ptrdiff_t end):
        require_range(begin, end, self.count)
        cdef Matrix tile = Matrix(OS_TILE, self.c.x.columns)
        sums = np.zeros(1 + self.side)
        cdef const double *b = floats(beta, self.side)
        cdef double *to = output(sums, 0)
        with nogil:
            kernels.lingering_risks(&self.c, b, begin, end, tile.c.values, to)
        return sums

    def table(self, beyond, ptrdiff_t last, ptrdiff_t begin, ptrdiff_t end):
        """Here the range is of steps, and its rows end before `last`."""
        require_range(begin, end, self.steps)
        require_range(0, last, self.count)
        sums, s0 = beyond.copy(), np.empty(end - begin)
        cdef Matrix s1 = Matrix(end - begin, self.c.x.columns, zeroed=False)
        cdef double *running = output(sums, 1 + self.side)
        cdef double *to = output(s0, 0)
        with nogil:
            kernels.lingering_table(&self.c, last, begin, end, running, to, s1.c.values)
        return s0, s1

    def accumulate(self, jumps, Matrix shift, before, ptrdiff_t begin, ptrdiff_t end):
        """Here too the range is of steps, and `jumps` has a row for each."""
        require_range(begin, end, self.steps)
        require(shift is None or shift.c.rows >= end)
        cdef ptrdiff_t width = jumps.shape[1]
        cdef double *given = output(jumps, (end - begin) * width)
        sums = np.empty((end - begin + 1, width))
        sums[0] = before
        cdef const double *exponents = NULL if shift is None else shift.c.values
        cdef double *to = output(sums, 0)
        with nogil:
            kernels.lingering_accumulate(
                &self.c, exponents, os_matrix(given, end - begin, width), begin, end, to
            )
        return sums

    cdef const double *covering(self, sums, ptrdiff_t width, ptrdiff_t step, ptrdiff_t begin,
                                ptrdiff_t end) except? NULL:
        """Sums from `accumulate` that start at `step`, and that must serve these rows."""
        require_range(begin, end, self.count)
        require(begin == end or self.c.until[begin] >= step)
        return floats(sums, 0 if begin == end else (self.c.until[end - 1] - step + 1) * width)

    def information(self, met, ptrdiff_t step, ptrdiff_t begin, ptrdiff_t end):
        cdef const double *hazard = self.covering(met, 1, step, begin, end)
        cdef Matrix tile = Matrix(OS_TILE, self.c.x.columns)
        sums = np.zeros(self.side + self.side * self.side)
        cdef double *to = output(sums, 0)
        with nogil:
            kernels.lingering_information(
                &self.c, hazard, step, begin, end, tile.c.values, to, to + self.side
            )
        return sums

    def add_scores(self, CoxMeans means not None, sums, own, ptrdiff_t step, ptrdiff_t begin,
                   ptrdiff_t end):
        require_range(means.c.first, means.c.first + means.c.width, self.c.x.columns)
        cdef const double *table = self.covering(sums, means.c.width if own is None else 1, step, begin, end)
        cdef const double *before = floats(own, (end - begin) * self.c.x.columns)
        with nogil:
            kernels.lingering_scores(&self.c, &means.c, table, before, step, begin, end)
