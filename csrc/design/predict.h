/* Xb and X'v straight from a frame's columns, with no matrix in between. */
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
        double values[TILE], sums[TILE] = {0};
        for (ptrdiff_t j = 0; j < count; j++) {
            const char *view = view_tile(&columns[j], start, some, centre[j], values);
            for (ptrdiff_t i = 0; i < some; i += LANES) {
                vec value = load_view(view, i) - centre[j];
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

/* Sets out[j] to the sum of (x_ij - centre_j) v_i over the rows [begin, end); 0 if skipped. */
static void column_products(const os_column *columns, ptrdiff_t count, const unsigned char *skipped,
                            const double *centre, const double *v, ptrdiff_t begin, ptrdiff_t end,
                            double *out) {
    /* A frame made of a matrix may lie by rows, and then a tile of rows serves every column. */
    ptrdiff_t stretch = count && columns->stride > 8 ? TILE : end - begin;
    memset(out, 0, count * sizeof *out);
    for (ptrdiff_t first = begin; first < end; first += stretch) {
        for (ptrdiff_t j = 0; j < count; j++) {
            if (skipped[j]) continue;
            for (ptrdiff_t start = first; start < least(first + stretch, end); start += TILE) {
                ptrdiff_t some = least(TILE, end - start);
                double values[TILE];
                const char *view = view_tile(&columns[j], start, some, centre[j], values);
                vec sum = splat(0);
                for (ptrdiff_t i = 0; i < some; i += LANES)
                    sum += (load_view(view, i) - centre[j]) * load_some(v + start + i, some - i);
                out[j] += total(sum);
            }
        }
    }
}

/* Row j of `out` gets column j. */
static void copy_columns(const os_column *columns, os_matrix out) {
    for (ptrdiff_t start = 0; start < out.columns; start += TILE)
        for (ptrdiff_t j = 0; j < out.rows; j++)
            read_column(&columns[j], start, least(TILE, out.columns - start),
                        row_of(out, j) + start);
}
