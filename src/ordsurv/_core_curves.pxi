# csrc/survival: estimates with no covariates.

def concordance(sets, rank, weight):
    """The weight of all comparable pairs, of the concordant ones, and of those tied in risk."""
    cdef ptrdiff_t rows = len(rank), ranks = rank.max() + 1
    cdef os_cox c
    c.steps = len(sets.stratum_end)
    require(sets.joins[2 * c.steps] == rows and rank.min() >= 0)
    c.joins, c.weight = indices(sets.joins, 2 * c.steps + 1), floats(weight, rows)
    c.leaves, c.leavers = indices(sets.leaves, c.steps + 1), indices(sets.leavers, 0)
    cdef const int32_t *by_row = indices(rank, rows)
    cdef Matrix scratch = Matrix(2, ranks)
    cdef double pairs[3]
    pairs[:] = [0, 0, 0]
    with nogil:
        os_concordance(&c, by_row, ranks, scratch.c.values, pairs)
    return pairs[0], pairs[1], pairs[2]


def life_table(const double[::1] failed, const double[::1] censored, const double[::1] entered,
               double present, double tolerance):
    """Rows of the distinct times, the number at risk and the events, from sorted lists."""
    cdef ptrdiff_t lengths[3]
    lengths[:] = [failed.shape[0] - 1, censored.shape[0] - 1, entered.shape[0] - 1]
    require(min(lengths[0], lengths[1], lengths[2]) >= 0)
    require(failed[lengths[0]] == censored[lengths[1]] == entered[lengths[2]] == np.inf)
    cdef ptrdiff_t most = lengths[0] + lengths[1] + lengths[2], steps
    table = np.empty(3 * most)
    cdef double *to = output(table, 0)
    with nogil:
        steps = os_life_table(
            &failed[0], &censored[0], &entered[0], present, tolerance, to, to + most, to + 2 * most
        )
    table = table.reshape(3, most)[:, :steps]
    return table.copy() if 2 * steps < most else table


def product_limit(at_risk, events, const int32_t[::1] bounds):
    """Survival and Greenwood's sum by step, each followed by its value before any step."""
    cdef ptrdiff_t groups = bounds.shape[0] - 1, steps = bounds[groups]
    survival, variance = np.empty(steps + 1), np.empty(steps + 1)
    cdef const double *n = floats(at_risk, steps)
    cdef const double *d = floats(events, steps)
    cdef double *products = output(survival, 0)
    cdef double *sums = output(variance, 0)
    products[steps], sums[steps] = 1, 0
    with nogil:
        os_product_limit(n, d, &bounds[0], groups, products, sums)
    return survival, variance
