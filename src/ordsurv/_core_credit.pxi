# csrc/credit.

def merton(const double[::1] equity, deviation, log_assets, asset_deviation):
    """Fills the last two from the first two, all in units of the discounted debt and horizon."""
    cdef ptrdiff_t count = equity.shape[0]
    cdef const double *given = floats(deviation, count)
    cdef double *logs = output(log_assets, count)
    cdef double *found = output(asset_deviation, count)
    with nogil:
        kernels.merton(&equity[0], given, count, logs, found)
