# csrc/credit.

def merton(const double[::1] equity, deviation, log_assets, asset_deviation):
    """Fills the last two from the first two, all in units of the discounted debt and horizon."""
    cdef ptrdiff_t count = equity.shape[0]
    cdef const double *given = floats(deviation, count)
    cdef double *logs = output(log_assets, count)
    cdef double *found = output(asset_deviation, count)
    with nogil:
        kernels.merton(&equity[0], given, count, logs, found)


def term_structure(order, const unsigned char[::1] is_last, stay, fail, prepay):
    """Rows of survival, marginal and cumulative default, and cumulative prepayment."""
    cdef ptrdiff_t count = is_last.shape[0]
    cdef const int32_t *rows = indices(order, count)
    require(largest(rows, count) < count)
    cdef const double *chances[3]
    chances[0], chances[1], chances[2] = floats(stay, count), floats(fail, count), floats(prepay, count)
    result = np.empty(4 * count)
    cdef double *to = output(result, 0)
    with nogil:
        os_term_structure(rows, &is_last[0], count, chances, to)
    return result.reshape(4, count)


def group_totals(values, group, ptrdiff_t groups):
    """The sums of the finite values, and their numbers, by group and then for the code -1."""
    cdef ptrdiff_t count = len(values)
    totals = np.zeros((groups + 1, 2))
    cdef const double *given = floats(values, count)
    cdef const int32_t *by = indices(group, count)
    cdef void *to = output(totals, 0)
    require(largest(by, count) < groups)
    with nogil:
        kernels.group_totals(given, by, count, groups, to)
    return totals.T


def rescale(values, group, rules, out, double floor=-INFINITY, double cap=INFINITY):
    """See csrc/credit/groups.h. Returns `out`."""
    cdef ptrdiff_t count = len(values), groups = len(rules) - 1
    cdef const double *given = floats(values, count)
    cdef const int32_t *by = indices(group, count)
    cdef const void *table = floats(rules, 3 * max(groups + 1, 1))
    cdef double *to = output(out, count)
    require(largest(by, count) < groups)
    with nogil:
        kernels.rescale(given, by, count, groups, table, floor, cap, to)
    return out
