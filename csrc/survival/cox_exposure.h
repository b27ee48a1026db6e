/* Cox's partial likelihood, from the rows' side.
 *
 * A row's exposure is its risk times the baseline hazard over the steps at which it is at risk.
 *     score = X'(w event - exposure),    gross information = X' diag(exposure) X,
 * from which the products of cox_sweep.h are then taken. */
#pragma once
#include "risk_tree.h"

/* Prepares sums of `jumps`, a row per step, over any row's steps. With a tree, `sums` is another.
 * Otherwise it gets each stratum's running total in time order, and a last row of zeros; it may
 * then be the jumps' own memory. */
static void cox_accumulate(const os_cox *c, os_matrix jumps, double *sums) {
    if (c->tree) {
        sum_jumps_in_tree(c, jumps, sums);
        return;
    }
    ptrdiff_t width = jumps.columns;
    for (ptrdiff_t j = 0; j < width; j++) sums[c->steps * width + j] = 0;
    for (const int32_t *stratum = c->bounds; stratum < c->bounds + c->strata; stratum++) {
        if (width == 1) {
            double sum = 0;
            for (ptrdiff_t k = stratum[1]; k-- > stratum[0];) sums[k] = sum += jumps.values[k];
            continue;
        }
        const double *earlier = sums + c->steps * width;
        for (ptrdiff_t k = stratum[1]; k-- > stratum[0]; earlier = sums + k * width)
            for (ptrdiff_t j = 0; j < width; j++)
                sums[k * width + j] = row_of(jumps, k)[j] + earlier[j];
    }
}

/* The hazard's jumps over a range, once it has been accumulated; `jumps` may be its own memory.
 * A difference has the sums' absolute error, which does no harm when it is summed again. */
static void cox_jumps(const os_cox *c, ptrdiff_t begin, ptrdiff_t end, double *jumps) {
    const int32_t *next_stratum = bound_after(c, begin);
    for (ptrdiff_t k = begin; k < end; k++) {
        while (*next_stratum <= k) next_stratum++;
        bool is_alone = c->tree || k + 1 == *next_stratum;
        jumps[k - begin] = c->hazard[k] - (is_alone ? 0 : c->hazard[k + 1]);
    }
}

/* Adds the row's risk times the jumps that it is exposed to. */
INLINE void add_exposure(const os_cox *c, const double *sums, ptrdiff_t width, ptrdiff_t row,
                         double *sum) {
    if (c->tree) {
        add_exposure_in_tree(c, sums, width, row, sum);
        return;
    }
    const double *at_exit = sums + (c->key[row] >> 1) * width;
    const double *at_entry = sums + (c->leaves_at ? c->leaves_at[row] : c->steps) * width;
    for (ptrdiff_t j = 0; j < width; j++) sum[j] += c->risk[row] * (at_exit[j] - at_entry[j]);
}

INLINE double event_weight(const os_cox *c, ptrdiff_t row) {
    return (c->key[row] & 1) * (c->weight ? c->weight[row] : 1) *
           (c->emphasis ? c->emphasis[c->key[row] >> 1] : 1);
}

INLINE double exposure_of(const os_cox *c, const double *cumulative, ptrdiff_t row) {
    double exposure = 0;
    if (c->tied)
        exposure = -(c->key[row] & 1) * c->relief[c->tied[c->key[row] >> 1]] * own_risk(c, row);
    add_exposure(c, cumulative, 1, row, &exposure);
    return exposure;
}

/* For a range of rows; `cumulative` is from cox_accumulate of the hazard. `gross` may be NULL. */
static void cox_information(const os_cox *shared, const double *cumulative, ptrdiff_t begin,
                            ptrdiff_t end, double *score, double *gross) {
    const os_cox copy = *shared, *c = &copy; /* no store can alias a local */
    ptrdiff_t columns = c->x.columns;
    for (ptrdiff_t start = begin; start < end; start += TILE) {
        ptrdiff_t count = least(TILE, end - start);
        double exposure[TILE], surprise[TILE];
        for (ptrdiff_t i = 0; i < count; i++) {
            exposure[i] = exposure_of(c, cumulative, start + i);
            surprise[i] = event_weight(c, start + i) - exposure[i];
        }
        add_rows(score, surprise, row_of(c->x, start), columns, count);
        if (!gross) continue;
        gram_tile(gross, os_padded(columns), exposure, row_of(c->x, start), columns, columns,
                  count);
    }
}

static void cox_exposures(const os_cox *shared, const double *cumulative, double *restrict out) {
    const os_cox copy = *shared, *c = &copy;
    for (ptrdiff_t row = 0; row < c->x.rows; row++) out[row] = exposure_of(c, cumulative, row);
}
