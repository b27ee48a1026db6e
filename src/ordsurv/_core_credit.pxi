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
