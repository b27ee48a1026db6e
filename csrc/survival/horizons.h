/* The Brier score and the AUC at one horizon.
 *
 * A case is a row whose event has come by the horizon, and carries `as_case`, its part of the fall
 * of the Kaplan-Meier curve. The rows still watched there share the rest by their weights. */
#pragma once
#include "../rows.h"

typedef struct {
    vec failed, lasted;
} standing;

/* The weights of the rows from i on, as cases and as survivors; zero past the last row. */
INLINE standing standing_at(const os_outcomes *rows, ptrdiff_t i, double horizon) {
    ptrdiff_t left = rows->count - i;
    vmask is_row = lane_numbers() < (double)left;
    vmask ended = load_some(rows->time + i, left) <= horizon, watched = is_row & ~ended;
    if (rows->entry) watched &= load_some(rows->entry + i, left) <= horizon;
    return (standing){keep(is_row & ended, load_some(rows->as_case + i, left)),
                      keep(watched, rows->weight ? load_some(rows->weight + i, left) : splat(1))};
}

/* Row i's predicted survival is survival[i * stride]. */
static os_horizon_score brier(const os_outcomes *rows, double horizon, const double *survival,
                              ptrdiff_t stride) {
    vec cases = splat(0), survivors = cases, of_cases = cases, of_survivors = cases;
    for (ptrdiff_t i = 0; i < rows->count; i += LANES) {
        standing own = standing_at(rows, i, horizon);
        vec chance;
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            chance[lane] = survival[least(i + lane, rows->count - 1) * stride];
        cases += own.failed;
        survivors += own.lasted;
        of_cases += own.failed * chance * chance;
        of_survivors += own.lasted * (1 - chance) * (1 - chance);
    }
    double each = fmax(1 - total(cases), 0) / total(survivors);
    return (os_horizon_score){total(of_cases) + each * total(of_survivors), total(cases),
                              total(survivors)};
}

/* The rows are in the order of their risks, lowest first. Equal risks count a half. */
static os_horizon_score auc(const os_outcomes *rows, double horizon, const double *risk) {
    double cases = 0, survivors = 0, pairs = 0, tied_cases = 0, below = 0;
    for (ptrdiff_t i = 0; i < rows->count; i += LANES) {
        standing own = standing_at(rows, i, horizon);
        UNROLL
        for (int lane = 0; lane < LANES; lane++) {
            tied_cases += own.failed[lane];
            survivors += own.lasted[lane];
            if (i + lane + 1 < rows->count && risk[i + lane + 1] == risk[i + lane]) continue;
            pairs += tied_cases * (below + survivors);
            cases += tied_cases;
            tied_cases = 0;
            below = survivors;
        }
    }
    return (os_horizon_score){pairs / (2 * cases * survivors), cases, survivors};
}
