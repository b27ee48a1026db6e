/* Cholesky's factorisation A = U'U of a small matrix, for which a call to LAPACK costs more than
 * the arithmetic, and its import more than the whole fit. OS_OVERRUN values follow each matrix. */
#pragma once
#include "simd.h"

/* The sum over k of factors[k * step] * row k, for `count` rows that lie `stride` apart. */
typedef struct {
    const double *factors, *rows;
    ptrdiff_t step, stride, count;
} combination;

INLINE void eliminate_some(double *row, ptrdiff_t first, ptrdiff_t end, combination c,
                           int vectors) {
    vec rest[8];
    UNROLL
    for (int b = 0; b < vectors; b++) rest[b] = load(row + first + b * LANES);
    for (ptrdiff_t k = 0; k < c.count; k++) {
        UNROLL
        for (int b = 0; b < vectors; b++)
            rest[b] -= c.factors[k * c.step] * load(c.rows + k * c.stride + first + b * LANES);
    }
    UNROLL
    for (int b = 0; b < vectors; b++)
        if (first + b * LANES < end)
            store_some(row + first + b * LANES, rest[b], end - first - b * LANES);
}

/* Takes the combination from row[0 .. end). */
static void eliminate(double *row, ptrdiff_t end, combination c) {
    ptrdiff_t first = 0;
    for (; end - first > 4 * LANES; first += 8 * LANES) eliminate_some(row, first, end, c, 8);
    if (end - first > LANES)
        eliminate_some(row, first, end, c, 4);
    else if (end > first)
        eliminate_some(row, first, end, c, 1);
}

INLINE void divide(double *row, ptrdiff_t end, double pivot) {
    for (ptrdiff_t j = 0; j < end; j++) row[j] /= pivot;
}

/* Writes U over the upper triangle. It stops at the first column whose pivot, squared, is at most
 * tolerance * gross, and returns that column; or else -1. */
static ptrdiff_t cholesky(os_matrix a, const double *gross, double tolerance) {
    for (ptrdiff_t i = 0, size = a.rows; i < size; i++) {
        double *row = a.values + i * size + i;
        eliminate(row, size - i, (combination){a.values + i, a.values + i, size, size, i});
        if (!(*row > 0 && *row > tolerance * gross[i])) return i;
        divide(row + 1, size - i - 1, *row = sqrt(*row));
    }
    return -1;
}

/* Writes A^-1 right over `right`; if that `is_lower` triangular, only that triangle of it. */
static void cholesky_solve(os_matrix factor, os_matrix right, bool is_lower) {
    ptrdiff_t size = factor.rows, width = right.columns;
    for (ptrdiff_t i = 0; i < size; i++) {
        double *row = right.values + i * width;
        ptrdiff_t end = is_lower ? i + 1 : width;
        eliminate(row, end, (combination){factor.values + i, right.values, size, width, i});
        divide(row, end, factor.values[i * size + i]);
    }
    for (ptrdiff_t i = size; i--;) {
        double *row = right.values + i * width, *pivot = factor.values + i * size + i;
        ptrdiff_t end = is_lower ? i + 1 : width;
        eliminate(row, end, (combination){pivot + 1, row + width, 1, width, size - i - 1});
        divide(row, end, *pivot);
    }
}
