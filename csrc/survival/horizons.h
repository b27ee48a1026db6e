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

/* The rows are in the order of their risks, lowest first, and equal risks count a half. Each lane
 * follows one horizon. */
static void auc(const os_outcomes *rows, const double *risk, const double *horizons,
                ptrdiff_t count, double *out) {
    for (ptrdiff_t k = 0; k < count; k += LANES) {
        vec horizon = load_some(horizons + k, count - k);
        vec cases = splat(0), survivors = cases, pairs = cases, tied_cases = cases, below = cases;
        for (ptrdiff_t i = 0; i < rows->count; i++) {
            standing own = standing_at(horizon, splat(rows->entry ? rows->entry[i] : -INFINITY),
                                       splat(rows->time[i]), splat(rows->as_case[i]),
                                       splat(rows->weight ? rows->weight[i] : 1));
            tied_cases += own.failed;
            survivors += own.lasted;
            if (i + 1 < rows->count && risk[i + 1] == risk[i]) continue;
            pairs += tied_cases * (below + survivors);
            cases += tied_cases;
            tied_cases = splat(0);
            below = survivors;
        }
        store_some(out + k, pairs / (2 * cases * survivors), count - k);
        store_some(out + count + k, cases, count - k);
        store_some(out + 2 * count + k, survivors, count - k);
    }
}
