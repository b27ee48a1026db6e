/* The Brier score and the AUC at `count` horizons. `out` gets three rows of that length: the score,
 * the weight of the cases, and that of the survivors, without which the score means nothing.
 *
 * A case is a row whose event has come by the horizon, and carries `as_case`, its part of the fall
 * of the Kaplan-Meier curve. The rows still watched there share the rest by their weights. */
#pragma once
#include "../rows.h"

typedef struct {
    vec failed, lasted;
} standing;

/* Weights as cases and as survivors. */
INLINE standing standing_at(vec horizon, vec entry, vec time, vec as_case, vec weight) {
    return (standing){keep(time <= horizon, as_case),
                      keep((entry <= horizon) & (time > horizon), weight)};
}

/* The predicted survival is rows by horizons. */
static void brier(const os_outcomes *rows, const double *survival, const double *horizons,
                  ptrdiff_t count, double *out) {
    for (ptrdiff_t k = 0; k < count; k++) {
        vec cases = splat(0), survivors = cases, of_cases = cases, of_survivors = cases;
        for (ptrdiff_t i = 0; i < rows->count; i += LANES) {
            ptrdiff_t left = rows->count - i;
            vmask is_row = lane_numbers() < (double)left;
            vec entry = rows->entry ? load_some(rows->entry + i, left) : splat(-INFINITY);
            vec weight = rows->weight ? load_some(rows->weight + i, left) : splat(1);
            standing own =
                standing_at(splat(horizons[k]), entry, load_some(rows->time + i, left),
                            keep(is_row, load_some(rows->as_case + i, left)), keep(is_row, weight));
            vec chance;
            UNROLL
            for (int lane = 0; lane < LANES; lane++)
                chance[lane] = survival[least(i + lane, rows->count - 1) * count + k];
            cases += own.failed;
            survivors += own.lasted;
            of_cases += own.failed * chance * chance;
            of_survivors += own.lasted * (1 - chance) * (1 - chance);
        }
        double each = fmax(1 - total(cases), 0) / total(survivors);
        out[k] = total(of_cases) + each * total(of_survivors);
        out[count + k] = total(cases);
        out[2 * count + k] = total(survivors);
    }
}

typedef struct {
    double entry, time, as_case, weight, risk;
} outcome;

typedef struct {
    vec cases, survivors, pairs, tied_cases, below;
} auc_sums;

/* `rows` has one more than `count`. */
INLINE void add_pairs(auc_sums *sums, vec horizon, const outcome *rows, ptrdiff_t count) {
    auc_sums s = *sums;
    for (const outcome *row = rows; row < rows + count; row++) {
        standing own = standing_at(horizon, splat(row->entry), splat(row->time),
                                   splat(row->as_case), splat(row->weight));
        s.tied_cases += own.failed;
        s.survivors += own.lasted;
        if (row[1].risk == row->risk) continue;
        s.pairs += s.tied_cases * (s.below + s.survivors);
        s.cases += s.tied_cases;
        s.tied_cases = splat(0);
        s.below = s.survivors;
    }
    *sums = s;
}

/* `order` lists the rows from the lowest risk up, and equal risks count a half. Each lane follows
 * one horizon. */
static void auc(const os_outcomes *rows, const double *risk, const ptrdiff_t *order,
                const double *horizons, ptrdiff_t count, double *out) {
    enum { AT_ONCE = 64 }; /* horizons */
    for (ptrdiff_t first = 0; first < count; first += AT_ONCE) {
        auc_sums sums[AT_ONCE / LANES] = {0}, *s;
        ptrdiff_t last = least(first + AT_ONCE, count), k;
        for (ptrdiff_t start = 0; start < rows->count; start += TILE) {
            outcome tile[TILE + 1];
            ptrdiff_t some = least(TILE, rows->count - start);
            for (ptrdiff_t i = 0; i < some; i++) {
                ptrdiff_t row = order[start + i];
                tile[i] =
                    (outcome){rows->entry ? rows->entry[row] : -INFINITY, rows->time[row],
                              rows->as_case[row], rows->weight ? rows->weight[row] : 1, risk[row]};
            }
            tile[some].risk = start + some < rows->count ? risk[order[start + some]] : NAN;
            for (k = first, s = sums; k < last; k += LANES, s++)
                add_pairs(s, load_some(horizons + k, count - k), tile, some);
        }
        for (k = first, s = sums; k < last; k += LANES, s++) {
            store_some(out + k, s->pairs / (2 * s->cases * s->survivors), count - k);
            store_some(out + count + k, s->cases, count - k);
            store_some(out + 2 * count + k, s->survivors, count - k);
        }
    }
}
