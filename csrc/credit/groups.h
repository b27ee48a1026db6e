/* A column against its rows' groups. A table by group has a last row for the code -1. */
#pragma once
#include "../rows.h"

INLINE ptrdiff_t place_of(int32_t code, ptrdiff_t groups) { return code < 0 ? groups : code; }

/* Adds up each group's finite values, and their number. */
static void group_totals(const double *values, const int32_t *group, ptrdiff_t count,
                         ptrdiff_t groups, double (*restrict totals)[2]) {
    for (ptrdiff_t start = 0; start < count; start += TILE) {
        ptrdiff_t some = least(TILE, count - start);
        double known[TILE], ones[TILE];
        for (ptrdiff_t i = 0; i < some; i += LANES) {
            vec x = load_some(values + start + i, some - i);
            store(known + i, keep(vabs(x) < INFINITY, x));
            store(ones + i, keep(vabs(x) < INFINITY, splat(1)));
        }
        for (ptrdiff_t i = 0; i < some; i++) {
            double *sums = totals[place_of(group[start + i], groups)];
            sums[0] += known[i];
            sums[1] += ones[i];
        }
    }
}

INLINE void rescale_some(const double *values, const int32_t *group, ptrdiff_t some,
                         ptrdiff_t groups, const double (*rules)[3], double floor, double cap,
                         double *out) {
    vec fill = {0}, less = {0}, over = {0}, x = load_some(values, some);
    UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        const double *rule = rules[place_of(group[least(lane, some - 1)], groups)];
        fill[lane] = rule[0];
        less[lane] = rule[1];
        over[lane] = rule[2];
    }
    x = vmin(splat(cap), vmax(splat(floor), pick(is_nan(x), fill, x)));
    store_some(out, (x - less) / over, some);
}

/* out = (x - less) / over, where x is the value within [floor, cap], or for a gap `fill`.
 * A row of `rules` is fill, less, over. */
static void rescale(const double *values, const int32_t *group, ptrdiff_t count, ptrdiff_t groups,
                    const double (*rules)[3], double floor, double cap, double *out) {
    ptrdiff_t i = 0;
    for (; i + LANES <= count; i += LANES)
        rescale_some(values + i, group + i, LANES, groups, rules, floor, cap, out + i);
    if (i < count)
        rescale_some(values + i, group + i, count - i, groups, rules, floor, cap, out + i);
}
