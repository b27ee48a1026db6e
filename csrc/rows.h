/* Sums over the rows of a matrix, padded as ordsurv.h describes. */
#pragma once
#include "simd.h"

enum { TILE = OS_TILE }; /* rows handled together, so that their by-products stay in cache */

INLINE double *row_of(os_matrix x, ptrdiff_t row) { return x.values + row * x.columns; }

/* out[i] = x_i'beta for `count` rows from `rows` on; beta is padded with zeros. */
INLINE void dot_rows(const double *rows, ptrdiff_t columns, ptrdiff_t count, const double *beta,
                     double *out) {
    ptrdiff_t i = 0;
    for (; columns == 1 && i + LANES <= count; i += LANES) store(out + i, *beta * load(rows + i));
    for (; i + 4 <= count; i += 4) {
        vec sum[4] = {{0}};
        for (ptrdiff_t j = 0; j < columns; j += LANES) {
            UNROLL
            for (int k = 0; k < 4; k++)
                sum[k] += load(beta + j) * load(rows + (i + k) * columns + j);
        }
        UNROLL
        for (int k = 0; k < 4; k++) out[i + k] = total(sum[k]);
    }
    for (; i < count; i++) {
        vec sum = splat(0);
        for (ptrdiff_t j = 0; j < columns; j += LANES)
            sum += load(beta + j) * load(rows + i * columns + j);
        out[i] = total(sum);
    }
}

INLINE void add_row(double *sum, double weight, const double *row, ptrdiff_t columns) {
    for (ptrdiff_t j = 0; j < columns; j += LANES)
        store(sum + j, load(sum + j) + weight * load(row + j));
}

INLINE void set_row(double *to, double weight, const double *row, ptrdiff_t columns) {
    for (ptrdiff_t j = 0; j < columns; j += LANES) store(to + j, weight * load(row + j));
}

/* Adds weight[i] * row i to `sum`, and returns the sum of the weights. */
INLINE double add_rows(double *sum, const double *weight, const double *rows, ptrdiff_t columns,
                       ptrdiff_t count) {
    double weights = 0;
    ptrdiff_t i = 0;
    for (; i + 4 <= count; i += 4) {
        const double *w = weight + i, *row = rows + i * columns;
        vec w0 = splat(w[0]), w1 = splat(w[1]), w2 = splat(w[2]), w3 = splat(w[3]);
        weights += (w[0] + w[1]) + (w[2] + w[3]);
        for (ptrdiff_t j = 0; j < columns; j += LANES) {
            vec part = (w0 * load(row + j) + w1 * load(row + columns + j)) +
                       (w2 * load(row + 2 * columns + j) + w3 * load(row + 3 * columns + j));
            store(sum + j, load(sum + j) + part);
        }
    }
    for (; i < count; i++) {
        add_row(sum, weight[i], rows + i * columns, columns);
        weights += weight[i];
    }
    return weights;
}

/* Four rows of the product by `vectors` vectors, held in registers while the tile streams by. */
INLINE void gram_patch(double *sums, ptrdiff_t stride, const double *left, ptrdiff_t left_stride,
                       vec (*right)[3], ptrdiff_t count, int vectors) {
    vec patch[4][3] = {{{0}}};
    for (ptrdiff_t i = 0; i < count; i++) {
        UNROLL
        for (int a = 0; a < 4; a++) {
            vec factor = splat(left[i * left_stride + a]);
            UNROLL
            for (int b = 0; b < vectors; b++) patch[a][b] += factor * right[i][b];
        }
    }
    UNROLL
    for (int a = 0; a < 4; a++) {
        UNROLL
        for (int b = 0; b < vectors; b++) {
            double *to = sums + a * stride + b * LANES;
            store(to, load(to) + patch[a][b]);
        }
    }
}

/* Adds the lower triangle of X' diag(weight) X, for at most TILE rows `row_stride` apart. */
static void gram_tile(double *sums, ptrdiff_t stride, const double *weight, const double *rows,
                      ptrdiff_t row_stride, ptrdiff_t columns, ptrdiff_t count) {
    vec weighted[TILE][3];
    for (ptrdiff_t j = 0; j < columns; j += 3 * LANES) {
        ptrdiff_t vectors = least(3, (columns - j + LANES - 1) / LANES);
        for (ptrdiff_t i = 0; i < count; i++) {
            UNROLL
            for (int b = 0; b < 3; b++)
                if (b < vectors)
                    weighted[i][b] = weight[i] * load(rows + i * row_stride + j + b * LANES);
        }
        for (ptrdiff_t a = j; a < columns; a += 4) {
            double *to = sums + a * stride + j;
            switch (least(vectors, (a + 3 - j) / LANES + 1)) {
            case 1: gram_patch(to, stride, rows + a, row_stride, weighted, count, 1); break;
            case 2: gram_patch(to, stride, rows + a, row_stride, weighted, count, 2); break;
            default: gram_patch(to, stride, rows + a, row_stride, weighted, count, 3);
            }
        }
    }
}

/* The same for any range of rows; a NULL weight is 1. */
static void gram(os_matrix x, const double *weight, ptrdiff_t begin, ptrdiff_t end, double *sums) {
    double ones[TILE];
    for (int i = 0; i < TILE; i++) ones[i] = 1;
    for (ptrdiff_t i = begin; i < end; i += TILE)
        gram_tile(sums, os_padded(x.columns), weight ? weight + i : ones, row_of(x, i), x.columns,
                  x.columns, least(TILE, end - i));
}
