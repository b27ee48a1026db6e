/* Efron's rule for d tied events that hold the share q of their risk set's risk.
 *
 * The l-th of them sees the risk set with the fraction f = l / d of all d removed. Everything that
 * the fit needs follows from three sums over l = 0 .. d - 1, with c = f / (1 - f q). */
#pragma once
#include "../vecmath.h"

typedef struct {
    double log_left; /* sum of log(1 - f q) */
    double tilt;     /* sum of c */
    double tilt2;    /* sum of c^2 */
} efron_sums;

enum { EFRON_EXACT = 2048 };

/* Terms are named by `left` = d - l, which keeps its digits when d is huge. */
INLINE void add_efron_terms(vec sums[3], vec left, vec weight, double d, double q) {
    vec stays = left * (1 / d), share = (1 - q) + stays * q, c = (1 - stays) / share;
    sums[0] += weight * vlog(share);
    sums[1] += weight * c;
    sums[2] += weight * c * c;
}

/* Counts can make d enormous. Only the last terms change quickly, so the others are summed as an
 * integral over doubling panels with the Euler-Maclaurin correction: relative error below 1e-15. */
static void add_smooth_terms(vec sums[3], double d, double q) {
    const os_rule *rule = &os_gauss[16];
    for (double from = EFRON_EXACT + 0.5; from < d + 0.5; from *= 2) {
        double half = (fmin(2 * from, d + 0.5) - from) / 2;
        for (int i = 0; i < 16; i += LANES)
            add_efron_terms(sums, from + half * (1 + load(rule->node + i)),
                            half * load(rule->weight + i), d, q);
    }
    const double ends[8] = {EFRON_EXACT, EFRON_EXACT + 1, d, d + 1, d, d, d, d};
    const double weights[8] = {-1.0 / 24, 1.0 / 24, 1.0 / 24, -1.0 / 24};
    for (int i = 0; i < 4; i += LANES)
        add_efron_terms(sums, load(ends + i), load(weights + i), d, q);
}

static efron_sums efron(double d, double q) {
    vec sums[3] = {{0}};
    double exact = d > 2 * EFRON_EXACT ? EFRON_EXACT : d;
    for (double first = 1; first <= exact; first += LANES) {
        vec left = first + lane_numbers();
        add_efron_terms(sums, left, keep(left <= exact, splat(1)), d, q);
    }
    if (exact < d) add_smooth_terms(sums, d, q);
    return (efron_sums){total(sums[0]), total(sums[1]), total(sums[2])};
}
