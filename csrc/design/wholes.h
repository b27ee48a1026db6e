/* Codes for whole numbers that lie close together, as grades and most identifiers do: a table by
 * value takes the place of hashing. */
#pragma once
#include "pack.h"

INLINE bool is_plain_int64(const os_column *c) {
    return c->storage == OS_INT64 && !c->rows && c->stride == sizeof(int64_t);
}

INLINE int64_t int64_at(const os_column *c, ptrdiff_t row) {
    int64_t value;
    memcpy(&value, c->data + row * sizeof value, sizeof value);
    return value;
}

/* Grades and identifiers mostly come so, and fit 32 bits, where a range is quick to find. */
INLINE bool narrow_range(const os_column *c, ptrdiff_t rows, double range[2]) {
    int32_t low = INT32_MAX, high = INT32_MIN;
    uint64_t excess = 0;
    for (ptrdiff_t i = 0; i < rows; i++) {
        int32_t value = (int32_t)int64_at(c, i);
        excess |= (uint64_t)int64_at(c, i) + 0x80000000u;
        low = value < low ? value : low;
        high = value > high ? value : high;
    }
    range[0] = low;
    range[1] = high;
    return rows && !(excess >> 32);
}

/* Sets the least and the greatest value, and says whether all are exact whole numbers or NaN. */
static bool whole_range(const os_column *c, ptrdiff_t rows, double range[2]) {
    if (is_plain_int64(c) && narrow_range(c, rows, range)) return true;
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
                          int32_t *restrict codes, bool *occurs) {
    ptrdiff_t unseen = 0; /* the least code that has not occurred */
    for (ptrdiff_t start = 0; start < rows; start += TILE) {
        ptrdiff_t count = least(TILE, rows - start);
        double tile[TILE];
        int32_t *code = codes + start;
        if (is_plain_int64(c)) {
            const os_column own = *c; /* no store can alias a local */
            for (ptrdiff_t i = 0; i < count; i++)
                code[i] = (int32_t)(int64_at(&own, start + i) - (int64_t)low);
        } else {
            read_column(c, start, count, tile);
            for (ptrdiff_t i = 0; i < count; i += LANES)
                store(tile + i, vmax(load_some(tile + i, count - i) - low, splat(-1)));
            for (ptrdiff_t i = 0; i < count; i++) code[i] = (int32_t)tile[i];
        }
        if (unseen == span) continue;
        UNROLL
        for (ptrdiff_t i = 0; i < count; i++) occurs[code[i] + 1] = true;
        while (unseen < span && occurs[unseen + 1]) unseen++;
    }
}
