/* Cox's weighted score residuals, for the sandwich. They overwrite the matrix, to need no other.
 * Columns do not affect each other, so they can be taken a few at a time.
 *
 *     score_i = w_i event_i (x_i - mean of its step) - r_i sum over its steps of jump (x_i - mean)
 *
 * Under Efron's rule, `tilt` gives the multiples of a tied step's gap that join its mean: in the
 * events' own mean, in what they are spared, and in the step's jump. The last is what ties add
 * to that jump's variance, times S0. */
#pragma once
#include "cox_exposure.h"

/* All that a row's own step settles. Each step's mean then becomes jump * mean, with `jumps`
 * from cox_jumps of the range. */
static void cox_own_scores(const os_cox *c, const os_cox_means *means, const double *cumulative,
                           const double *jumps, ptrdiff_t begin, ptrdiff_t end) {
    static const double untied[3] = {0};
    ptrdiff_t columns = means->width;
    for (ptrdiff_t k = begin, row = first_row(c, begin); k < end; k++) {
        ptrdiff_t tied = c->tied ? c->tied[k] : -1;
        double *mean = means->mean + k * columns;
        const double *gap = tied < 0 ? mean : means->gap + tied * columns;
        const double *tilt = tied < 0 ? untied : means->tilt + 4 * tied;
        for (; row < c->x.rows && c->key[row] >> 1 == k; row++) {
            double weight = event_weight(c, row), spared = (c->key[row] & 1) * own_risk(c, row);
            double on_x = weight - exposure_of(c, cumulative, row);
            double on_mean = weight + (tied < 0 ? 0 : spared * c->relief[tied]),
                   on_gap = weight * tilt[0] + spared * tilt[1];
            double *x = row_of(c->x, row) + means->first;
            for (ptrdiff_t j = 0; j < columns; j++)
                x[j] = on_x * x[j] - on_mean * mean[j] - on_gap * gap[j];
        }
        for (ptrdiff_t j = 0; j < columns; j++)
            mean[j] = jumps[k - begin] * mean[j] + tilt[2] * gap[j];
    }
}

/* The rest; `cumulative` is from cox_accumulate of those products. */
static void cox_shared_scores(const os_cox *c, const os_cox_means *means, const double *cumulative,
                              ptrdiff_t begin, ptrdiff_t end) {
    for (ptrdiff_t row = first_row(c, begin), stop = first_row(c, end); row < stop; row++)
        add_exposure(c, cumulative, means->width, row, row_of(c->x, row) + means->first);
}
