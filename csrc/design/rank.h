/* Binary search of many values in one grid, narrowed first by equal buckets over its range. */
#pragma once
#include "../simd.h"

enum { SEARCHES = 16 }; /* run side by side with no branches, so their cache misses overlap */

INLINE double bucket_scale(const double *grid, ptrdiff_t size, ptrdiff_t buckets) {
    double scale = (double)buckets / (grid[size - 1] - grid[0]);
    return isfinite(scale) ? scale : 0;
}

/* It never falls as the value rises, whatever the rounding. NaN goes to the first. */
INLINE vec bucket_of(vec value, double origin, double scale, ptrdiff_t buckets) {
    return vmin(vmax((value - origin) * scale, splat(0)), splat((double)(buckets - 1)));
}

/* `starts` comes as buckets + 1 zeros. Bucket b then has grid[starts[b] .. starts[b + 1]). */
static void index_grid(const double *grid, ptrdiff_t size, int32_t *starts, ptrdiff_t buckets) {
    double scale = bucket_scale(grid, size, buckets);
    for (ptrdiff_t i = 0; i < size; i += LANES) {
        vec bucket = bucket_of(load_some(grid + i, size - i), grid[0], scale, buckets);
        for (ptrdiff_t k = 0; k < least(LANES, size - i); k++) starts[(ptrdiff_t)bucket[k] + 1]++;
    }
    for (ptrdiff_t b = 0; b < buckets; b++) starts[b + 1] += starts[b];
}

/* With a few entries it is quicker to compare with them all. */
static void rank_among_few(const double *grid, ptrdiff_t size, const double *values,
                           ptrdiff_t count, int32_t *ranks) {
    for (ptrdiff_t i = 0; i < count; i += LANES) {
        vec value = load_some(values + i, count - i);
        vmask passed = {0};
        for (ptrdiff_t j = 0; j < size; j++) passed -= splat(grid[j]) <= value;
        for (ptrdiff_t k = 0; k < least(LANES, count - i); k++) ranks[i + k] = (int32_t)passed[k];
    }
}

/* ranks[i] counts the entries of the sorted, non-empty grid that are at most values[i]. */
static void rank(const double *grid, ptrdiff_t size, const int32_t *starts, ptrdiff_t buckets,
                 const double *values, ptrdiff_t count, int32_t *ranks) {
    if (size <= 3 * LANES) {
        rank_among_few(grid, size, values, count, ranks);
        return;
    }
    double scale = bucket_scale(grid, size, buckets);
    for (ptrdiff_t start = 0; start < count; start += SEARCHES) {
        double value[SEARCHES], bucket[SEARCHES];
        ptrdiff_t low[SEARCHES], widest = 1, some = least(SEARCHES, count - start);
        for (int k = 0; k < SEARCHES; k += LANES) {
            ptrdiff_t from = least(k, some - 1);
            vec part = load_some(values + start + from, some - from);
            store(value + k, part);
            store(bucket + k, bucket_of(part, grid[0], scale, buckets));
        }
        for (int k = 0; k < SEARCHES; k++) {
            const int32_t *span = starts + (ptrdiff_t)bucket[k];
            low[k] = span[0];
            widest = span[1] - span[0] > widest ? span[1] - span[0] : widest;
        }
        for (int k = 0; k < SEARCHES; k++) low[k] = least(low[k], size - widest);
        for (ptrdiff_t left = widest, half; (half = left / 2); left -= half) {
            UNROLL
            for (int k = 0; k < SEARCHES; k++)
                low[k] += half & -(ptrdiff_t)(grid[low[k] + half] <= value[k]);
        }
        for (int k = 0; k < some; k++)
            ranks[start + k] = (int32_t)(low[k] + (grid[low[k]] <= value[k]));
    }
}
