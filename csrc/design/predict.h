/* The linear predictor of new rows, straight from their columns, with no matrix in between. */
#pragma once
#include "pack.h"

/* `checksum` is 0 times every result. */
INLINE double largest_unless_nan(vec largest, vec checksum) {
    double size = total(checksum);
    for (int lane = 0; lane < LANES; lane++) size = largest[lane] > size ? largest[lane] : size;
    return size;
}

/* Sets out[i] = (x_i - centre)'beta. Returns the largest size of x - centre, or NaN if a value is
 * not finite. */
static double predict(const os_column *columns, ptrdiff_t count, const double *centre,
                      const double *beta, ptrdiff_t rows, double *out) {
    vec largest = splat(0), checksum = splat(0);
    for (ptrdiff_t start = 0; start < rows; start += TILE) {
        ptrdiff_t some = least(TILE, rows - start);
        double values[TILE + OS_PAD], sums[TILE] = {0};
        for (ptrdiff_t j = 0; j < count; j++) {
            const char *from = (const char *)values;
            if (some == TILE && is_contiguous(&columns[j]))
                from = columns[j].data + start * sizeof *out;
            else
                read_column(&columns[j], start, some, values);
            for (ptrdiff_t i = some; i % LANES; i++) values[i] = centre[j];
            for (ptrdiff_t i = 0; i < some; i += LANES) {
                vec value;
                memcpy(&value, from + i * sizeof *out, sizeof value); /* it may be unaligned */
                value -= centre[j];
                largest = vmax(vabs(value), largest);
                store(sums + i, load(sums + i) + beta[j] * value);
            }
        }
        for (ptrdiff_t i = 0; i < some; i += LANES) checksum += 0 * load(sums + i);
        memcpy(out + start, sums, some * sizeof *out);
    }
    return largest_unless_nan(largest, checksum);
}

/* The same for a matrix in C order, with no padding after it. */
static double predict_rows(os_matrix x, const double *centre, const double *beta, double *out) {
    vec largest = splat(0), checksum = splat(0);
    for (ptrdiff_t i = 0; i < x.rows; i++) {
        const double *row = row_of(x, i);
        vec sum = splat(0);
        ptrdiff_t j = 0;
        for (; j + LANES <= x.columns; j += LANES) {
            vec value = load(row + j) - load(centre + j);
            largest = vmax(vabs(value), largest);
            sum += load(beta + j) * value;
        }
        double product = total(sum);
        for (; j < x.columns; j++) {
            largest = vmax(vabs(splat(row[j] - centre[j])), largest);
            product += beta[j] * (row[j] - centre[j]);
        }
        checksum += 0 * product;
        out[i] = product;
    }
    return largest_unless_nan(largest, checksum);
}
