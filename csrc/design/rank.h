/* Binary search of many values in one grid. */
#pragma once
#include "../simd.h"

enum { SEARCHES = 16 }; /* run side by side with no branches, so their cache misses overlap */

/* ranks[i] counts the entries of the sorted, non-empty grid that are at most values[i]. */
static void rank(const double *grid, ptrdiff_t size, const double *values, ptrdiff_t count,
                 int32_t *ranks) {
    for (ptrdiff_t start = 0; start < count; start += SEARCHES) {
        double value[SEARCHES];
        ptrdiff_t low[SEARCHES] = {0}, some = least(SEARCHES, count - start);
        for (int k = 0; k < SEARCHES; k++) value[k] = values[start + least(k, some - 1)];
        for (ptrdiff_t left = size, half; (half = left / 2); left -= half) {
            UNROLL
            for (int k = 0; k < SEARCHES; k++)
                low[k] += half & -(ptrdiff_t)(grid[low[k] + half] <= value[k]);
        }
        for (int k = 0; k < some; k++)
            ranks[start + k] = (int32_t)(low[k] + (grid[low[k]] <= value[k]));
    }
}
