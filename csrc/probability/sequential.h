/* Boxes of more than three dimensions, by Genz's (1992) separation of variables.
 *
 * Each variable in turn is drawn within its interval, given the earlier ones, at a quasi-random
 * quantile. The product of the intervals' probabilities then averages to the box's. The last
 * variable is not drawn, so all the levels of its scale share one set of draws. */
#pragma once
#include "arrays.h"

/* The point with the share `along` of the interval's probability below it. */
INLINE vec draw_within(const law *t, vec lower, vec upper, vec logprob, vec along) {
    vmask mirrored = lower + upper > 0;
    vec log_near = law_logprob(t, splat(-INFINITY), pick(mirrored, -lower, upper), splat(INFINITY));
    vec beyond = pick(mirrored, along, 1 - along) * vmin(splat(1), vexp(logprob - log_near));
    vec log_below = log_near + vlog(1 - beyond);
    vec x = law_quantile(t, log_below - vlog(1 - vexp(log_below)));
    return clamp(pick(mirrored, -x, x), FAR_LIMIT);
}

/* `root` is the lower Cholesky factor, and `points` has a row of numbers in (0, 1) for each
 * variable but the last. A row of `limits` has (lower, upper) for those, then the last one's cuts;
 * a row of `out` gets the log probability of each cell between cuts. False if out of memory. */
static bool sequential_logprob(os_family family, os_matrix root, os_matrix points, os_matrix limits,
                               double *out) {
    ptrdiff_t dim = root.rows, last = dim - 1, cells = limits.columns - 2 * last - 1;
    law *t = malloc(dim * sizeof *t);
    double *limit = malloc((limits.columns + 2 * cells * LANES) * sizeof *limit);
    bool ready = t && limit;
    for (int k = 0; k < dim && ready; k++) set_law(&t[k], family.df ? family.df + k : 0);
    for (int k = 0; k < dim && ready && family.df; k++) learn_guess(&t[k]);

    for (ptrdiff_t row = 0; row < limits.rows && ready; row++) {
        double *peak = limit + limits.columns, *sum = peak + cells * LANES; /* by cell and lane */
        for (ptrdiff_t j = 0; j < limits.columns; j += LANES) {
            vec u = load_some(limits.values + row * limits.columns + j, limits.columns - j);
            store_some(limit + j, limit_in(family, t, u).value, limits.columns - j);
        }
        for (ptrdiff_t j = 0; j < cells * LANES; j++) {
            peak[j] = -DBL_MAX;
            sum[j] = 0;
        }
        for (ptrdiff_t i = 0; i < points.columns; i += LANES) {
            vec drawn[OS_MAX_RATERS], log_weight = splat(0), form = splat(0);
            for (int k = 0; k < dim; k++) {
                vec mean = splat(0);
                for (int j = 0; j < k; j++) mean += root.values[k * dim + j] * drawn[j];
                vec spread = vsqrt((1 + form * t->inv_df) / (1 + k * t->inv_df));
                vec scale = 1 / (spread * root.values[k * dim + k]);
                for (ptrdiff_t cell = 0; cell < (k < last ? 1 : cells); cell++) {
                    const double *ends = limit + 2 * k + cell;
                    vec lower = (ends[0] - mean) * scale, upper = (ends[1] - mean) * scale;
                    vec logprob = law_logprob(t + k, lower, upper, (ends[1] - ends[0]) * scale);
                    if (k < last) {
                        vec along = load(points.values + k * points.columns + i);
                        drawn[k] = spread * draw_within(t + k, lower, upper, logprob, along);
                        form += drawn[k] * drawn[k];
                        log_weight += logprob;
                        continue;
                    }
                    vec old = load(peak + cell * LANES), value = log_weight + logprob;
                    vec ratio = vexp(-vabs(value - old)), so_far = load(sum + cell * LANES);
                    store(peak + cell * LANES, vmax(value, old));
                    store(sum + cell * LANES,
                          pick(value > old, so_far * ratio + 1, so_far + ratio));
                }
            }
        }
        for (ptrdiff_t cell = 0; cell < cells; cell++) {
            vec peaks = load(peak + cell * LANES);
            double highest = peaks[0];
            for (int lane = 1; lane < LANES; lane++) highest = fmax(highest, peaks[lane]);
            double mean = total(load(sum + cell * LANES) * vexp(peaks - highest)) / points.columns;
            out[row * cells + cell] = highest + log(mean);
        }
    }
    free(t);
    free(limit);
    return ready;
}
