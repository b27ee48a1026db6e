/* The Kaplan-Meier curve: survival = product of (1 - d / n) over the steps, and Greenwood's
 * variance of its logarithm = sum of d / (n (n - d)), for n at risk and d events. */
#include "../ordsurv.h"

typedef struct {
    double *times, *at_risk, *events;
    double tolerance, present, latest;
    ptrdiff_t steps;
} life_table;

static inline void reach(life_table *t, double time) {
    if (time - t->tolerance * time <= t->latest) return;
    t->times[t->steps] = t->latest = time;
    t->at_risk[t->steps] = t->present;
    t->events[t->steps++] = 0;
}

/* With no weights, n and d need no row's identity, only two sorted lists of times, none negative.
 * An exit is its time's bits moved up by one, plus 1 for an event; the entries end with infinity.
 * Fills a step for each distinct time, given the number at risk before the first, and returns how
 * many there are. */
ptrdiff_t os_life_table(const uint64_t *exits, ptrdiff_t rows, const double *entered,
                        double present, double tolerance, double *times, double *at_risk,
                        double *events) {
    life_table table = {times, at_risk, events, tolerance, present, -INFINITY, 0};
    for (ptrdiff_t i = 0; i < rows; i++) {
        uint64_t bits = exits[i] >> 1;
        double time;
        memcpy(&time, &bits, sizeof time);
        for (; *entered < time; table.present++) reach(&table, *entered++);
        reach(&table, time);
        events[table.steps - 1] += (int)(exits[i] & 1);
        table.present--;
    }
    return table.steps;
}

/* Row i is at risk at the steps [by_entry[i], by_exit[i]), or from the first if by_entry is NULL,
 * and any event is at the last. Both tables come as steps + 1 zeros, and entry k + 1 is step k's.
 */
void os_risk_table(const int32_t *by_exit, const int32_t *by_entry, const uint8_t *event,
                   const double *weight, ptrdiff_t rows, ptrdiff_t steps, double *at_risk,
                   double *events) {
    for (ptrdiff_t i = 0; i < rows; i++) {
        double amount = weight ? weight[i] : 1;
        at_risk[by_exit[i]] += amount;
        events[by_exit[i]] += event[i] * amount;
        if (by_entry) at_risk[by_entry[i]] -= amount;
    }
    for (ptrdiff_t k = steps; k--;) at_risk[k] += at_risk[k + 1];
}

/* For each of the `groups` ranges between `bounds`. */
void os_product_limit(const double *at_risk, const double *events, const int32_t *bounds,
                      ptrdiff_t groups, double *survival, double *variance) {
    for (ptrdiff_t group = 0; group < groups; group++) {
        double product = 1, sum = 0;
        for (ptrdiff_t k = bounds[group]; k < bounds[group + 1]; k++) {
            double hazard = events[k] / (at_risk[k] > 1e-300 ? at_risk[k] : 1e-300);
            double left = at_risk[k] - events[k];
            survival[k] = product *= hazard < 1 ? 1 - hazard : 0;
            variance[k] = sum += left > 0 ? hazard / left : 0;
        }
    }
}

/* Each event's part of the curve's fall: its weight, times survival just before its step, over the
 * weight at risk there. `share` is room for steps + 1 values. */
void os_case_weights(const int32_t *by_exit, const uint8_t *event, const double *weight,
                     ptrdiff_t rows, const double *at_risk, const double *survival, ptrdiff_t steps,
                     double *share, double *as_case) {
    share[0] = 0;
    for (ptrdiff_t k = 0; k < steps; k++) share[k + 1] = (k ? survival[k - 1] : 1) / at_risk[k];
    for (ptrdiff_t i = 0; i < rows; i++)
        as_case[i] = share[by_exit[i]] * event[i] * (weight ? weight[i] : 1);
}
