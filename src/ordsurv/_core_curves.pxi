# csrc/survival: estimates with no covariates.

def concordance(sets, rank, weight):
    """The weight of all comparable pairs, of the concordant ones, and of those tied in risk."""
    cdef ptrdiff_t rows = len(rank), ranks = rank.max() + 1
    cdef os_cox c
    c.steps, c.x.rows = sets.steps, rows
    require(rank.min() >= 0)
    c.key, c.weight = indices(sets.key, rows), floats(weight, rows)
    c.leaves, c.leavers = indices(sets.leaves, c.steps + 1), indices(sets.leavers, 0)
    cdef const int32_t *by_row = indices(rank, rows)
    cdef Matrix scratch = Matrix(2, ranks)
    cdef double pairs[3]
    pairs[:] = [0, 0, 0]
    with nogil:
        os_concordance(&c, by_row, ranks, scratch.c.values, pairs)
    return pairs[0], pairs[1], pairs[2]


def life_table(sorted_exits, entry_times, double present, double tolerance):
    """Rows of the distinct times, the number at risk and the events."""
    cdef ptrdiff_t rows = len(sorted_exits), most = rows + len(entry_times) - 1, steps
    cdef const void *exits = entries(sorted_exits, rows, 0, 0)
    cdef const double *entered = floats(entry_times, 1)
    require(sorted_exits.itemsize == 8 and entered[most - rows] == INFINITY)
    table = np.empty(3 * most)
    cdef double *to = output(table, 0)
    with nogil:
        steps = os_life_table(exits, rows, entered, present, tolerance, to, to + most, to + 2 * most)
    table = table.reshape(3, most)[:, :steps]
    return table.copy() if 2 * steps < most else table


def risk_table(by_exit, by_entry, event, weight, ptrdiff_t steps):
    """The weight at risk at each step, and that of its events."""
    cdef ptrdiff_t rows = len(by_exit)
    at_risk, events = np.zeros(steps + 1), np.zeros(steps + 1)
    cdef const int32_t *exits = indices(by_exit, rows)
    cdef const int32_t *entered = indices(by_entry, rows)
    cdef const unsigned char *flags = flags_of(event, rows)
    cdef const double *weights = floats(weight, rows)
    cdef double *present = output(at_risk, 0)
    cdef double *failed = output(events, 0)
    require(largest(exits, rows) <= steps and (not entered or largest(entered, rows) <= steps))
    with nogil:
        os_risk_table(exits, entered, flags, weights, rows, steps, present, failed)
    return at_risk[1:], events[1:]


def product_limit(at_risk, events, starts):
    """Survival and Greenwood's sum by step, each followed by its value before any step."""
    cdef const int32_t *bounds = indices(starts, 1)
    cdef ptrdiff_t groups = len(starts) - 1, steps = bounds[groups]
    survival, variance = np.empty(steps + 1), np.empty(steps + 1)
    cdef const double *n = floats(at_risk, steps)
    cdef const double *d = floats(events, steps)
    cdef double *products = output(survival, 0)
    cdef double *sums = output(variance, 0)
    products[steps], sums[steps] = 1, 0
    with nogil:
        os_product_limit(n, d, bounds, groups, products, sums)
    return survival, variance


def case_weights(by_exit, event, weight, at_risk, survival):
    """Each row's part of the fall of the curve, which is 0 if it is censored."""
    cdef ptrdiff_t rows = len(by_exit), steps = len(at_risk)
    share, as_case = np.empty(steps + 1), np.empty(rows)
    cdef const int32_t *exits = indices(by_exit, rows)
    cdef const unsigned char *flags = flags_of(event, rows)
    cdef const double *weights = floats(weight, rows)
    cdef const double *n = floats(at_risk, steps)
    cdef const double *products = floats(survival, steps)
    cdef double *room = output(share, 0)
    cdef double *by_row = output(as_case, 0)
    require(largest(exits, rows) <= steps)
    with nogil:
        os_case_weights(exits, flags, weights, rows, n, products, steps, room, by_row)
    return as_case


cdef class Outcomes:
    """Its methods give three rows, by horizon: the score, the cases and the survivors."""

    cdef os_outcomes c
    cdef object inputs

    def __cinit__(self, time, as_case, entry, weight):
        cdef ptrdiff_t rows = len(time)
        self.inputs = time, as_case, entry, weight
        self.c = os_outcomes(
            rows, floats(time, rows), floats(as_case, rows), floats(entry, rows), floats(weight, rows)
        )

    def brier(self, survival, horizons):
        cdef ptrdiff_t count = len(horizons)
        scores = np.empty((3, count))
        cdef const double *chances = floats(survival, self.c.count * count)
        cdef const double *ends = floats(horizons, count)
        cdef double *out = output(scores, 0)
        with nogil:
            kernels.brier(&self.c, chances, ends, count, out)
        return scores

    def auc(self, risk, order, horizons):
        """`order` is the risks' argsort."""
        cdef ptrdiff_t count = len(horizons)
        scores = np.empty((3, count))
        require(order.itemsize == sizeof(ptrdiff_t) and len(order) == self.c.count)
        cdef const ptrdiff_t *rows = <const ptrdiff_t *> entries(order, 0, 0, 0)
        cdef const double *risks = floats(risk, self.c.count)
        cdef const double *ends = floats(horizons, count)
        cdef double *out = output(scores, 0)
        with nogil:
            kernels.auc(&self.c, risks, rows, ends, count, out)
        return scores
