/* From a frame's columns, as they are stored, to one matrix of centred and scaled rows. */
#pragma once
#include "../rows.h"

enum { SAMPLE = 15, PACK_COLUMNS = 16 };

#define READ_ROWS(type, convert, offset)                                                           \
    for (ptrdiff_t i = 0; i < count; i++) {                                                        \
        type value;                                                                                \
        memcpy(&value, c->data + (offset), sizeof value);                                          \
        out[i] = convert;                                                                          \
    }

/* With a fixed stride, the compiler converts a vector at a time. */
#define READ_COLUMN(type, convert)                                                                 \
    if (!rows && c->stride == sizeof(type)) {                                                      \
        READ_ROWS(type, convert, (begin + i) * sizeof(type))                                       \
    } else {                                                                                       \
        READ_ROWS(type, convert, (rows ? rows[begin + i] : begin + i) * c->stride)                 \
    }                                                                                              \
    break

/* The cast, from the two halves: only AVX-512 has a vector instruction for it. */
INLINE double from_int64(int64_t value) {
    union {
        uint64_t bits;
        double number;
    } low = {(uint32_t)value | 0x4330000000000000u},
      high = {(uint64_t)value >> 32 ^ 0x4530000080000000u};
    return high.number - (0x1p84 + 0x1p63 + 0x1p52) + low.number;
}

INLINE bool is_contiguous(const os_column *c) {
    return c->storage == OS_FLOAT64 && !c->rows && c->stride == sizeof(double);
}

static void read_column(const os_column *c, ptrdiff_t begin, ptrdiff_t count,
                        double *restrict out) {
    const int32_t *rows = c->rows;
    if (is_contiguous(c)) {
        memcpy(out, c->data + begin * c->stride, count * sizeof *out);
        /* The hardware cannot follow dozens of columns at once. An address past the end is
         * harmless. */
        for (ptrdiff_t i = 0; i < count; i += 8)
            __builtin_prefetch(
                (const void *)((uintptr_t)c->data + (begin + count + i) * sizeof *out), 0, 2);
        return;
    }
    switch (c->storage) {
    case OS_FLOAT64: READ_COLUMN(double, value);
    case OS_FLOAT32: READ_COLUMN(float, value);
    case OS_INT64: READ_COLUMN(int64_t, from_int64(value));
    case OS_INT32: READ_COLUMN(int32_t, value);
    case OS_UINT8: READ_COLUMN(uint8_t, value);
    case OS_INDICATOR: READ_COLUMN(int32_t, value == c->level);
    }
}

/* The median of a small sample, and the power of two that brings its range near 1. A mean would
 * cost a pass, and one wild ratio would drag it off and blur all the other rows. */
static void find_centre(const os_column *c, ptrdiff_t rows, double *centre, double *scale) {
    double sample[SAMPLE] = {0};
    for (int k = 0; k < SAMPLE; k++)
        read_column(c, (2 * k + 1) * rows / (2 * SAMPLE), 1, sample + k);
    for (int k = 1; k < SAMPLE; k++) { /* an insertion sort with no branch to mispredict */
        vec rising = splat(sample[k]);
        for (int i = 0; i < k; i++) {
            vec there = splat(sample[i]);
            sample[i] = vmin(there, rising)[0];
            rising = vmax(there, rising);
        }
        sample[k] = rising[0];
    }
    double range = sample[SAMPLE - 1] - sample[0];
    double spread = sample[SAMPLE - 1 - SAMPLE / 4] - sample[SAMPLE / 4];
    *centre = sample[SAMPLE / 2];
    /* Rounded, so that a saved model does not hold one borrower's own value. */
    if (isnormal(spread / 8)) *centre -= remainder(*centre, ldexp(1, ilogb(spread) - 2));
    *scale = isnormal(range) ? ldexp(1, -ilogb(range)) : 1;
}

/* Standardises in place, and adds to the column's summary: the largest size, which is NaN if a
 * value is not finite; the weighted sum; the weighted sum of squares. */
INLINE void standardise(double *values, ptrdiff_t count, double centre, double scale,
                        const double *weight, double summary[3]) {
    vec largest = splat(0), sum = splat(0), squares = splat(0);
    for (ptrdiff_t i = count; i % LANES; i++) values[i] = centre;
    for (ptrdiff_t i = 0; i < count; i += LANES) {
        vec value = (load(values + i) - centre) * scale;
        vec weighted = weight ? value * load_some(weight + i, count - i) : value;
        largest = vmax(largest, vabs(value));
        sum += weighted;
        squares += weighted * value;
        store(values + i, value);
    }
    summary[1] += total(sum);
    summary[2] += total(squares);
    for (int lane = 0; lane < LANES; lane++)
        summary[0] = largest[lane] > summary[0] ? largest[lane] : summary[0];
    if (!isfinite(summary[1])) summary[0] = NAN;
}

/* Source row i becomes row place[i], or none if that is negative; a NULL place keeps the order.
 * `summaries` has three entries for each column, and a NULL weight is 1. A matrix of no rows
 * asks for those alone. */
static void pack(const os_column *columns, os_matrix x, const double *centre, const double *scale,
                 const int32_t *place, ptrdiff_t begin, ptrdiff_t end, const double *weight,
                 double *summaries) {
    double tile[PACK_COLUMNS][TILE + OS_PAD];
    for (ptrdiff_t start = begin; start < end; start += TILE) {
        ptrdiff_t count = least(TILE, end - start);
        for (ptrdiff_t first = 0; first < x.columns; first += PACK_COLUMNS) {
            ptrdiff_t width = least(PACK_COLUMNS, x.columns - first);
            for (ptrdiff_t j = first; j < first + width; j++) {
                read_column(&columns[j], start, count, tile[j - first]);
                standardise(tile[j - first], count, centre[j], scale[j],
                            weight ? weight + start : NULL, summaries + 3 * j);
            }
            for (ptrdiff_t i = 0; x.rows && i < count; i++) {
                if (place && start + i + 16 < end && place[start + i + 16] >= 0) {
                    const double *ahead = row_of(x, place[start + i + 16]) + first;
                    __builtin_prefetch(ahead, 1);
                    __builtin_prefetch(ahead + width / 2, 1);
                    __builtin_prefetch(ahead + width - 1, 1);
                }
                ptrdiff_t row = place ? place[start + i] : start + i;
                if (row < 0) continue;
                double *to = row_of(x, row) + first;
                for (ptrdiff_t j = 0; j < width; j++) to[j] = tile[j][i];
            }
        }
    }
}
