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

/* out = (x - less) / over, where x is the value within [floor, cap], or for a gap `fill`.
 * A row of `rules` is fill, less, over. */
static void rescale(const double *values, const int32_t *group, ptrdiff_t count, ptrdiff_t groups,
                    const double (*rules)[3], double floor, double cap, double *out) {
    for (ptrdiff_t start = 0; start < count; start += TILE) {
        ptrdiff_t some = least(TILE, count - start);
        double fill[TILE], less[TILE], over[TILE];
        for (ptrdiff_t i = 0; i < some; i++) {
            const double *rule = rules[place_of(group[start + i], groups)];
            fill[i] = rule[0];
            less[i] = rule[1];
            over[i] = rule[2];
        }
        for (ptrdiff_t i = 0; i < some; i += LANES) {
            ptrdiff_t left = some - i;
            vec x = load_some(values + start + i, left);
            x = vmin(splat(cap), vmax(splat(floor), pick(is_nan(x), load_some(fill + i, left), x)));
            x = (x - load_some(less + i, left)) / load_some(over + i, left);
            store_some(out + start + i, x, left);
        }
    }
}
