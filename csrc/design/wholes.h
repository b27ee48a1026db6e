/* Codes for whole numbers that lie close together, as grades and most identifiers do: a table by
 * value takes the place of hashing. */
#pragma once
#include "pack.h"

/* Sets the least and the greatest value, and says whether all are exact whole numbers or NaN. */
static bool whole_range(const os_column *c, ptrdiff_t rows, double range[2]) {
    const double rounder = 0x1.8p52;
    vec low = splat(INFINITY), high = splat(-INFINITY);
    for (ptrdiff_t start = 0; start < rows; start += TILE) {
        ptrdiff_t count = least(TILE, rows - start);
        double tile[TILE];
        vmask broken = {0};
        read_column(c, start, count, tile);
        for (ptrdiff_t i = 0; i < count; i += LANES) {
            vec x = load_some(tile + i, count - i);
            low = vmin(x, low);
            high = vmax(x, high);
            broken |= (vabs(x + rounder - rounder - x) > 0) | (vabs(x) > 0x1p50);
        }
        if (any(broken)) return false;
    }
    range[0] = low[0];
    range[1] = high[0];
    for (int lane = 1; lane < LANES; lane++) {
        range[0] = fmin(range[0], low[lane]);
        range[1] = fmax(range[1], high[lane]);
    }
    return range[0] <= range[1];
}

/* Sets each code to the value less `low`, or -1 for NaN, and occurs[code + 1] to true. Codes come
 * below `span`. Once all have occurred, as grades soon do, there is nothing more to mark. */
static void offset_wholes(const os_column *c, ptrdiff_t rows, double low, ptrdiff_t span,
                          int32_t *codes, bool *occurs) {
    ptrdiff_t unseen = 0; /* the least code that has not occurred */
    for (ptrdiff_t start = 0; start < rows; start += TILE) {
        ptrdiff_t count = least(TILE, rows - start);
        double tile[TILE];
        int32_t *code = codes + start;
        read_column(c, start, count, tile);
        for (ptrdiff_t i = 0; i < count; i += LANES)
            store(tile + i, vmax(load_some(tile + i, count - i) - low, splat(-1)));
        for (ptrdiff_t i = 0; i < count; i++) code[i] = (int32_t)tile[i];
        if (unseen == span) continue;
        UNROLL
        for (ptrdiff_t i = 0; i < count; i++) occurs[code[i] + 1] = true;
        while (unseen < span && occurs[unseen + 1]) unseen++;
    }
}
