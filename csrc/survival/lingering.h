/* Fine and Gray's lingering rows: those of the Cox matrix that ended by another cause.
 *
 * The i-th is at risk at the steps before until[i], with the risk
 *     fade[step] * exp(x'b + log_weight[i]).
 * They are in the order of `until`, and each function takes those [from, to) whose `until` lies
 * in a range [begin, end) of steps; the last range also has those that linger to its end. */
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
        for (; to > 0 && l->until[to - 1] > k; to--) {
            prefetch_lingering(l, to - LINGERING_AHEAD);
            sums[0] += l->risk[to - 1];
            add_row(sums + 1, l->risk[to - 1], row_of(l->x, l->row[to - 1]), columns);
        }
        s0[k - begin] = l->fade[k] * sums[0];
        for (ptrdiff_t j = 0; j < columns; j++)
            s1[(k - begin) * columns + j] = l->fade[k] * sums[1 + j];
    }
}

/* Running sums of the faded `jumps`, a row for each step of the range. Row k - begin of `sums` gets
 * those before step k, and the first comes as those before the range. `shift` is the tree's, or
 * NULL. */
static void lingering_accumulate(const os_lingering *l, const double *shift, os_matrix jumps,
                                 ptrdiff_t begin, ptrdiff_t end, double *sums) {
    ptrdiff_t width = jumps.columns;
    for (ptrdiff_t j = 0; j < width; j++) {
        double sum = sums[j];
        for (ptrdiff_t k = begin; k < end; k++) {
            sum += l->fade[k] * (shift ? exp(-shift[k]) : 1) * row_of(jumps, k - begin)[j];
            sums[(k - begin + 1) * width + j] = sum;
        }
    }
}

/* Their part of cox_information; `met` is from lingering_accumulate of the hazard. */
static void lingering_information(const os_lingering *l, const double *met, ptrdiff_t begin,
                                  ptrdiff_t from, ptrdiff_t to, double *tile, double *score,
                                  double *gross) {
    ptrdiff_t columns = l->x.columns;
    for (ptrdiff_t start = from; start < to; start += TILE) {
        ptrdiff_t count = least(TILE, to - start);
        double exposure[TILE], surprise[TILE];
        gather_lingering(l, start, count, tile);
        for (ptrdiff_t i = 0; i < count; i++) {
            exposure[i] = l->risk[start + i] * met[l->until[start + i] - begin];
            surprise[i] = -exposure[i];
        }
        add_rows(score, surprise, tile, columns, count);
        gram_tile(gross, os_padded(columns), exposure, tile, columns, columns, count);
    }
}

/* Adds one of the two parts of their scores to the columns of `means`. With `own`, the range's
 * rows as they were, it is -exposure * x and `sums` is of the hazard; without, of jump * mean. */
static void lingering_scores(const os_lingering *l, const os_cox_means *means, const double *sums,
                             const double *own, ptrdiff_t begin, ptrdiff_t from, ptrdiff_t to) {
    ptrdiff_t width = means->width;
    for (ptrdiff_t i = from; i < to; i++) {
        prefetch_lingering(l, i + LINGERING_AHEAD);
        ptrdiff_t step = l->until[i] - begin;
        double *x = row_of(l->x, l->row[i]) + means->first;
        const double *added =
            own ? own + (i - from) * l->x.columns + means->first : sums + step * width;
        double factor = own ? -l->risk[i] * sums[step] : l->risk[i];
        double kept = !own || l->row[i] < l->in_sets;
        for (ptrdiff_t j = 0; j < width; j++) x[j] = kept * x[j] + factor * added[j];
    }
}
