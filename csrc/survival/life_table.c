/* The Kaplan-Meier curve: survival = product of (1 - d / n) over the steps, and Greenwood's
 * variance of its logarithm = sum of d / (n (n - d)), for n at risk and d events. */
#include "../ordsurv.h"

/* With no weights, n and d need no row's identity, only three sorted lists, each ended by infinity:
 * the events' times, the censored times and the entries. Fills a step for each distinct time, given
 * the number at risk before the first, and returns how many there are. */
ptrdiff_t os_life_table(const double *failed, const double *censored, const double *entered,
                        double present, double tolerance, double *times, double *at_risk,
                        double *events) {
    ptrdiff_t step = -1;
    for (;;) {
        double exit = *failed < *censored ? *failed : *censored;
        double time = *entered < exit ? *entered : exit;
        if (time == INFINITY) return step + 1;
        if (step < 0 || time - tolerance * fabs(time) > times[step]) {
            times[++step] = time;
            at_risk[step] = present;
            events[step] = 0;
        }
        int enters = *entered == time, fails = !enters & (*failed == time);
        events[step] += fails;
        present += 2 * enters - 1;
        entered += enters;
        failed += fails;
        censored += 1 - enters - fails;
    }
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
