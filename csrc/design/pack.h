/* From a frame's columns, as they are stored, to one matrix of centred and scaled rows. */
#pragma once
#include "../rows.h"

enum { SAMPLE = 15, PACK_COLUMNS = 16 };

#define READ_COLUMN(type, convert)                                                                 \
    for (ptrdiff_t i = 0; i < count; i++) {                                                        \
        type value;                                                                                \
        memcpy(&value, c->data + (rows ? rows[begin + i] : begin + i) * c->stride, sizeof value);  \
        out[i] = convert;                                                                          \
    }                                                                                              \
    break

static void read_column(const os_column *c, ptrdiff_t begin, ptrdiff_t count,
                        double *restrict out) {
    const int32_t *rows = c->rows;
    if (c->storage == OS_FLOAT64 && !rows && c->stride == sizeof *out) {
        memcpy(out, c->data + begin * c->stride, count * sizeof *out);
        return;
    }
    switch (c->storage) {
    case OS_FLOAT64: READ_COLUMN(double, value);
    case OS_FLOAT32: READ_COLUMN(float, value);
    case OS_INT64: READ_COLUMN(int64_t, (double)value);
    case OS_INT32: READ_COLUMN(int32_t, value);
    case OS_UINT8: READ_COLUMN(uint8_t, value);
    case OS_INDICATOR: READ_COLUMN(int32_t, value == c->level);
    }
}

/* The median of a small sample, and the power of two that brings its range near 1. A mean would
 * cost a pass, and one wild ratio would drag it off and blur all the other rows. */
static void find_centre(const os_column *c, ptrdiff_t rows, double *centre, double *scale) {
    double sample[SAMPLE];
    for (int k = 0; k < SAMPLE; k++) {
        double value = 0;
        read_column(c, (2 * k + 1) * rows / (2 * SAMPLE), 1, &value);
        int place = k;
        for (; place && sample[place - 1] > value; place--) sample[place] = sample[place - 1];
        sample[place] = value;
    }
    double range = sample[SAMPLE - 1] - sample[0];
    *centre = sample[SAMPLE / 2];
    *scale = isnormal(range) ? ldexp(1, -ilogb(range)) : 1;
}

/* Standardises in place, and returns the largest size: NaN if a value is not finite. */
INLINE double standardise(double *values, ptrdiff_t count, double centre, double scale) {
    vec largest = splat(0), check = splat(0);
    for (ptrdiff_t i = 0; i < count; i += LANES) {
        vec value = (load_some(values + i, count - i) - centre) * scale;
        largest = vmax(largest, vabs(value));
        check += value - value;
        store(values + i, value);
    }
    double reach = 0;
    for (int lane = 0; lane < LANES; lane++) reach = largest[lane] > reach ? largest[lane] : reach;
    return reach + total(check);
}

/* The weighted sum and sum of squares of a standardised column; a NULL weight is 1. */
static void moments(const os_column *c, ptrdiff_t rows, double centre, double scale,
                    const double *weight, double sums[2]) {
    double tile[TILE];
    vec sum = splat(0), squares = splat(0);
    for (ptrdiff_t start = 0; start < rows; start += TILE) {
        ptrdiff_t count = least(TILE, rows - start);
        read_column(c, start, count, tile);
        for (ptrdiff_t i = 0; i < count; i += LANES) {
            vec value = keep(lane_numbers() < (double)(count - i),
                             (load_some(tile + i, count - i) - centre) * scale);
            vec weighted = weight ? value * load_some(weight + start + i, count - i) : value;
            sum += weighted;
            squares += weighted * value;
        }
    }
    sums[0] = total(sum);
    sums[1] = total(squares);
}

/* Source row i becomes row place[i], or none if that is negative; a NULL place keeps the order.
 * reach[j] is raised to the largest size in column j. */
static void pack(const os_column *columns, os_matrix x, const double *centre, const double *scale,
                 const int32_t *place, ptrdiff_t begin, ptrdiff_t end, double *reach) {
    double tile[PACK_COLUMNS][TILE + OS_PAD];
    for (ptrdiff_t start = begin; start < end; start += TILE) {
        ptrdiff_t count = least(TILE, end - start);
        for (ptrdiff_t first = 0; first < x.columns; first += PACK_COLUMNS) {
            ptrdiff_t width = least(PACK_COLUMNS, x.columns - first);
            for (ptrdiff_t j = first; j < first + width; j++) {
                read_column(&columns[j], start, count, tile[j - first]);
                double size = standardise(tile[j - first], count, centre[j], scale[j]);
                if (size > reach[j] || isnan(size)) reach[j] = size;
            }
            for (ptrdiff_t i = 0; i < count; i++) {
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
