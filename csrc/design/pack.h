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

/* The hardware cannot follow dozens of columns at once. An address past the end is harmless. */
INLINE void fetch_tile(const os_column *c, ptrdiff_t begin, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i += 8)
        __builtin_prefetch((const void *)((uintptr_t)c->data + (begin + i) * sizeof(double)), 0, 2);
}

static void read_column(const os_column *c, ptrdiff_t begin, ptrdiff_t count,
                        double *restrict out) {
    const int32_t *rows = c->rows;
    if (is_contiguous(c)) {
        memcpy(out, c->data + begin * c->stride, count * sizeof *out);
        fetch_tile(c, begin + count, count);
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

/* A tile of the column, where it lies if that can be; else in `room`, padded with `centre`. */
INLINE const char *view_tile(const os_column *c, ptrdiff_t start, ptrdiff_t count, double centre,
                             double room[TILE]) {
    if (count % LANES == 0 && is_contiguous(c)) return c->data + start * sizeof *room;
    read_column(c, start, count, room);
    for (ptrdiff_t i = count; i % LANES; i++) room[i] = centre;
    return (const char *)room;
}

/* How many of the rows `left` the next tile takes, so that less than a vector is ever copied. */
INLINE ptrdiff_t whole_vectors(ptrdiff_t left) {
    return left < LANES ? left : least(TILE, left - left % LANES);
}

/* A frame's floats may be unaligned. */
INLINE vec load_view(const char *view, ptrdiff_t i) {
    vec x;
    memcpy(&x, view + i * sizeof(double), sizeof x);
    return x;
}

INLINE double read_value(const os_column *c, ptrdiff_t row) {
    double value = 0;
    if (is_contiguous(c))
        memcpy(&value, c->data + row * sizeof value, sizeof value);
    else
        read_column(c, row, 1, &value);
    return value;
}

/* The largest power of two up to a normal, positive number. */
INLINE double binade(double x) { return ((vec)((vbits)splat(x) & (vbits)splat(INFINITY)))[0]; }

/* The median of a small sample, and the power of two that brings its range near 1. A mean would
 * cost a pass, and one wild ratio would drag it off and blur all the other rows. */
static void find_centres(const os_column *columns, ptrdiff_t count, ptrdiff_t rows, double *centre,
                         double *scale) {
    for (ptrdiff_t first = 0; first < count; first += LANES) {
        double drawn[SAMPLE][LANES] = {{0}};
        vec sample[SAMPLE];
        ptrdiff_t width = least(LANES, count - first);
        for (ptrdiff_t j = 0; j < width; j++)
            for (int k = 0; k < SAMPLE; k++)
                drawn[k][j] = read_value(&columns[first + j], (2 * k + 1) * rows / (2 * SAMPLE));
        for (int k = 0; k < SAMPLE; k++) { /* an insertion sort with no branch to mispredict */
            vec rising = load(drawn[k]);
            for (int i = 0; i < k; i++) {
                vec there = sample[i];
                sample[i] = vmin(there, rising);
                rising = vmax(there, rising);
            }
            sample[k] = rising;
        }
        vec range = sample[SAMPLE - 1] - sample[0];
        vec spread = sample[SAMPLE - 1 - SAMPLE / 4] - sample[SAMPLE / 4];
        for (ptrdiff_t j = 0; j < width; j++) {
            double median = sample[SAMPLE / 2][j], unit = binade(spread[j]) / 4;
            /* Rounded, so that a saved model does not hold one borrower's own value. */
            if (isnormal(spread[j] / 8)) median = unit * rint(median / unit) + 0.0;
            centre[first + j] = median;
            scale[first + j] = isnormal(range[j]) ? 1 / binade(range[j]) : 1;
        }
    }
}

/* Standardises a tile of the column into `values`, and adds to its summary: the largest size, which
 * is NaN if a value is not finite; the weighted sum; the weighted sum of squares. */
INLINE void standardise(const os_column *c, ptrdiff_t start, ptrdiff_t count, double centre,
                        double scale, const double *weight, double *values, double summary[3]) {
    const char *view = view_tile(c, start, count, centre, values);
    if (view != (const char *)values) fetch_tile(c, start + count, count);
    vec largest = splat(0), sum = splat(0), squares = splat(0), waiting = splat(0);
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < count; i += LANES) {
        vec value = (load_view(view, i) - centre) * scale;
        vec weighted = weight ? value * load_some(weight + start + i, count - i) : value;
        vec grown = waiting + weighted * value; /* two sums take turns */
        largest = vmax(largest, vabs(value));
        sum += weighted;
        waiting = squares;
        squares = grown;
        store(values + i, value);
    }
    squares += waiting;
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
    if (!x.rows && x.columns > 1 && is_contiguous(columns)) { /* then in the order of memory */
        for (ptrdiff_t j = 0; j < x.columns; j++)
            pack(columns + j, (os_matrix){NULL, 0, 1}, centre + j, scale + j, NULL, begin, end,
                 weight, summaries + 3 * j);
        return;
    }
    for (ptrdiff_t start = begin; start < end; start += TILE) {
        ptrdiff_t count = least(TILE, end - start);
        for (ptrdiff_t first = 0; first < x.columns; first += PACK_COLUMNS) {
            ptrdiff_t width = least(PACK_COLUMNS, x.columns - first);
            for (ptrdiff_t j = first; j < first + width; j++)
                standardise(&columns[j], start, count, centre[j], scale[j], weight, tile[j - first],
                            summaries + 3 * j);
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
