/* Sums for terms that depend on a few linear predictors, each with its own columns.
 *
 * A tile is held by column, so every entry of the gradient and Hessian is a weighted dot product
 * down the rows, and a predictor of one column wastes no lanes. */
#pragma once
#include "../rows.h"

/* One predictor: `count` columns of TILE values, whose parameters are `stride` apart. */
typedef struct {
    const double *columns;
    ptrdiff_t count, place, stride;
} slot;

/* The rows in hand, filled up to whole vectors with copies of the last that have no weight. */
typedef struct {
    os_sums sums;
    ptrdiff_t side; /* of the sums */
    ptrdiff_t count, filled;
} slot_rows;

INLINE void fill_column(const double *from, ptrdiff_t stride, const slot_rows *in, double *to) {
    ptrdiff_t i = 0, count = in->count;
    for (; i + LANES <= count; i += LANES) {
        vec x;
        UNROLL
        for (int lane = 0; lane < LANES; lane++) x[lane] = from[(i + lane) * stride];
        store(to + i, x);
    }
    for (; i < in->filled; i++) to[i] = from[least(i, count - 1) * stride];
}

/* The predictor at the vector of rows from `i` on. */
INLINE vec predictor(slot s, const double *point, ptrdiff_t i) {
    vec sum = splat(0);
    for (ptrdiff_t j = 0; j < s.count; j++)
        sum += point[s.place + j * s.stride] * load(s.columns + j * TILE + i);
    return sum;
}

/* out[4 a + b] is the sum of weight * left[a] * right[b]. */
INLINE void dot_patch(const double *weight, const double *left, int lefts, const double *right,
                      int rights, ptrdiff_t rows, double *out) {
    vec sum[2][4] = {{{0}}};
    for (ptrdiff_t i = 0; i < rows; i += LANES) {
        UNROLL
        for (int a = 0; a < lefts; a++) {
            vec factor = load(weight + i) * load(left + a * TILE + i);
            UNROLL
            for (int b = 0; b < rights; b++) sum[a][b] += factor * load(right + b * TILE + i);
        }
    }
    UNROLL
    for (int a = 0; a < lefts; a++) {
        UNROLL
        for (int b = 0; b < rights; b++) out[4 * a + b] = total(sum[a][b]);
    }
}

INLINE void dot_some(const double *weight, const double *left, int lefts, const double *right,
                     ptrdiff_t rights, ptrdiff_t rows, double *out) {
    switch (rights) {
    case 1: dot_patch(weight, left, lefts, right, 1, rows, out); break;
    case 2: dot_patch(weight, left, lefts, right, 2, rows, out); break;
    case 3: dot_patch(weight, left, lefts, right, 3, rows, out); break;
    default: dot_patch(weight, left, lefts, right, 4, rows, out);
    }
}

/* `second` is the rows' second derivative in two predictors; `b` should be the wider one. */
static void add_second(const slot_rows *in, slot a, slot b, const double *second) {
    for (ptrdiff_t i = 0; i < a.count && in->sums.hessian; i += 2) {
        ptrdiff_t lefts = least(2, a.count - i), end = a.place == b.place ? i + lefts : b.count;
        for (ptrdiff_t j = 0; j < least(end, b.count); j += 4) {
            const double *left = a.columns + i * TILE, *right = b.columns + j * TILE;
            ptrdiff_t rights = least(4, end - j);
            double out[8];
            if (lefts == 2)
                dot_some(second, left, 2, right, rights, in->filled, out);
            else
                dot_some(second, left, 1, right, rights, in->filled, out);
            for (ptrdiff_t u = 0; u < lefts; u++)
                for (ptrdiff_t v = 0; v < rights; v++) {
                    ptrdiff_t p = a.place + (i + u) * a.stride, q = b.place + (j + v) * b.stride;
                    if (q > p && a.place == b.place) continue;
                    in->sums.hessian[p > q ? p * in->side + q : q * in->side + p] += out[4 * u + v];
                }
        }
    }
}

/* `first` is the rows' derivative in the predictor. `ones` is a column of them. */
static void add_first(const slot_rows *in, slot s, const double *first, const double *ones) {
    for (ptrdiff_t j = 0; j < s.count && in->sums.gradient; j += 4) {
        double out[8];
        dot_some(first, ones, 1, s.columns + j * TILE, s.count - j, in->filled, out);
        for (ptrdiff_t v = 0; v < least(4, s.count - j); v++)
            in->sums.gradient[s.place + (j + v) * s.stride] += out[v];
    }
    for (ptrdiff_t i = 0; i < in->count && in->sums.scores; i++) {
        double *to = in->sums.scores + in->sums.unit[i] * in->side + s.place;
        for (ptrdiff_t j = 0; j < s.count; j++)
            to[j * s.stride] += first[i] * s.columns[j * TILE + i];
    }
}
