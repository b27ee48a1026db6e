/* Fine and Gray's lingering rows: those of the Cox matrix that ended by another cause.
 *
 * The i-th is at risk at the steps up to and including until[i], with the risk
 *     fade[step] * exp(x'b + log_weight[i]).
 * They are in the order of `until`, and each function takes a range of them. */
#pragma once
#include "../rows.h"
#include "../vecmath.h"

enum { LINGERING_AHEAD = 24 };

/* They lie too far apart for the hardware to foresee. */
INLINE void prefetch_lingering(const os_lingering *l, ptrdiff_t i) {
    if (i < 0 || i >= l->count) return;
    __builtin_prefetch(row_of(l->x, l->row[i]));
    __builtin_prefetch(row_of(l->x, l->row[i]) + l->x.columns);
}

INLINE void gather_lingering(const os_lingering *l, ptrdiff_t start, ptrdiff_t count,
                             double *tile) {
    for (ptrdiff_t i = 0; i < count; i++) {
        prefetch_lingering(l, start + i + LINGERING_AHEAD);
        set_row(tile + i * l->x.columns, 1, row_of(l->x, l->row[start + i]), l->x.columns);
    }
}

/* Sets the risks, unfaded, and adds their S0 and S1 to `sums`. `tile` has room for TILE rows. */
static void lingering_risks(const os_lingering *l, const double *beta, ptrdiff_t from, ptrdiff_t to,
                            double *tile, double *sums) {
    for (ptrdiff_t start = from; start < to; start += TILE) {
        ptrdiff_t count = least(TILE, to - start);
        double linear[TILE];
        gather_lingering(l, start, count, tile);
        dot_rows(tile, l->x.columns, count, beta, linear);
        for (ptrdiff_t i = 0; i < count; i += LANES) {
            vec log_weight = load_some(l->log_weight + start + i, count - i);
            store_some(l->risk + start + i, vexp(load_some(linear + i, count - i) + log_weight),
                       count - i);
        }
        sums[0] += add_rows(sums + 1, l->risk + start, tile, l->x.columns, count);
    }
}

/* S0 and S1 at each of the steps [begin, end), for cox_sweep. `sums` comes as those of the rows
 * that linger beyond, and the range's last row is the one before `to`. */
static void lingering_table(const os_lingering *l, ptrdiff_t to, ptrdiff_t begin, ptrdiff_t end,
                            double *sums, double *s0, double *s1) {
    ptrdiff_t columns = l->x.columns;
    for (ptrdiff_t k = end - 1; k >= begin; k--) {
        for (; to > 0 && l->until[to - 1] >= k; to--) {
            prefetch_lingering(l, to - LINGERING_AHEAD);
            sums[0] += l->risk[to - 1];
            add_row(sums + 1, l->risk[to - 1], row_of(l->x, l->row[to - 1]), columns);
        }
        s0[k - begin] = l->fade[k] * sums[0];
        for (ptrdiff_t j = 0; j < columns; j++)
            s1[(k - begin) * columns + j] = l->fade[k] * sums[1 + j];
    }
}

/* Their part of cox_information; `met` is the faded hazard up to each step. */
static void lingering_information(const os_lingering *l, const double *met, ptrdiff_t from,
                                  ptrdiff_t to, double *tile, double *score, double *gross) {
    ptrdiff_t columns = l->x.columns;
    for (ptrdiff_t start = from; start < to; start += TILE) {
        ptrdiff_t count = least(TILE, to - start);
        double exposure[TILE], surprise[TILE];
        gather_lingering(l, start, count, tile);
        for (ptrdiff_t i = 0; i < count; i++) {
            exposure[i] = l->risk[start + i] * met[l->until[start + i]];
            surprise[i] = -exposure[i];
        }
        add_rows(score, surprise, tile, columns, count);
        gram_tile(gross, os_padded(columns), exposure, tile, columns, columns, count);
    }
}

/* Adds their scores to some columns of the matrix, from `first` on. `own` has those columns of
 * each lingering row as they were, and `jumps` each step's hazard times its mean of them. */
static void lingering_scores(const os_lingering *l, const double *unit, const double *met,
                             os_matrix jumps, const double *own, ptrdiff_t first, double *sums) {
    ptrdiff_t width = jumps.columns;
    for (ptrdiff_t i = 0, k = 0; i < l->count; i++) {
        prefetch_lingering(l, i + LINGERING_AHEAD);
        for (; k <= l->until[i]; k++) add_row(sums, unit[k], row_of(jumps, k), width);
        double *x = row_of(l->x, l->row[i]) + first;
        for (ptrdiff_t j = 0; j < width; j++)
            x[j] += l->risk[i] * (sums[j] - met[k - 1] * own[i * width + j]);
    }
}
