/* The Brier score and the AUC at one horizon.
 *
 * A case is a row whose event has come by the horizon, and carries `as_case`, its part of the fall
 * of the Kaplan-Meier curve. The rows still watched there share the rest by their weights. */
#include "../ordsurv.h"

static inline double as_case(const os_outcomes *rows, ptrdiff_t i, double horizon) {
    return (rows->time[i] <= horizon) * rows->as_case[i];
}

static inline double as_survivor(const os_outcomes *rows, ptrdiff_t i, double horizon) {
    bool is_watched = (rows->time[i] > horizon) & (!rows->entry || rows->entry[i] <= horizon);
    return is_watched * (rows->weight ? rows->weight[i] : 1);
}

/* Row i's predicted survival is survival[i * stride]. */
os_horizon_score os_brier(const os_outcomes *rows, double horizon, const double *survival,
                          ptrdiff_t stride) {
    double cases = 0, survivors = 0, of_cases = 0, of_survivors = 0;
    for (ptrdiff_t i = 0; i < rows->count; i++) {
        double failed = as_case(rows, i, horizon), lasted = as_survivor(rows, i, horizon);
        double chance = survival[i * stride];
        cases += failed;
        survivors += lasted;
        of_cases += failed * chance * chance;
        of_survivors += lasted * (1 - chance) * (1 - chance);
    }
    return (os_horizon_score){of_cases + fmax(1 - cases, 0) * of_survivors / survivors, cases,
                              survivors};
}

/* The rows are in the order of their risks, lowest first. Equal risks count a half. */
os_horizon_score os_auc(const os_outcomes *rows, double horizon, const double *risk) {
    double cases = 0, survivors = 0, pairs = 0;
    for (ptrdiff_t i = 0; i < rows->count;) {
        double failed = 0, lasted = 0, level = risk[i];
        do {
            failed += as_case(rows, i, horizon);
            lasted += as_survivor(rows, i, horizon);
        } while (++i < rows->count && risk[i] == level);
        pairs += failed * (survivors + lasted / 2);
        cases += failed;
        survivors += lasted;
    }
    return (os_horizon_score){pairs / (cases * survivors), cases, survivors};
}
