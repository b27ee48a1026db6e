/* Cholesky's factorisation A = L L' of a small matrix, for which a call to LAPACK costs more than
 * the arithmetic, and its import more than the whole fit. */
#include "ordsurv.h"

/* Writes L over the lower triangle. It stops at the first column whose pivot, squared, is at most
 * tolerance * gross, and returns that column; or else -1. */
ptrdiff_t os_cholesky(os_matrix a, const double *gross, double tolerance) {
    for (ptrdiff_t i = 0; i < a.rows; i++) {
        double *row = a.values + i * a.rows;
        for (ptrdiff_t j = 0; j <= i; j++) {
            const double *earlier = a.values + j * a.rows;
            double rest = row[j];
            for (ptrdiff_t k = 0; k < j; k++) rest -= row[k] * earlier[k];
            if (j == i && !(rest > 0 && rest > tolerance * gross[i])) return i;
            row[j] = j < i ? rest / earlier[j] : sqrt(rest);
        }
    }
    return -1;
}

static inline void eliminate(double *restrict row, double factor, const double *restrict other,
                             ptrdiff_t columns) {
    for (ptrdiff_t j = 0; j < columns; j++) row[j] -= factor * other[j];
}

/* Writes A^-1 right over `right`. */
void os_cholesky_solve(os_matrix factor, os_matrix right) {
    ptrdiff_t size = factor.rows, columns = right.columns;
    for (ptrdiff_t i = 0; i < size; i++) {
        double *row = right.values + i * columns;
        for (ptrdiff_t k = 0; k < i; k++)
            eliminate(row, factor.values[i * size + k], right.values + k * columns, columns);
        for (ptrdiff_t j = 0; j < columns; j++) row[j] /= factor.values[i * size + i];
    }
    for (ptrdiff_t i = size; i--;) {
        double *row = right.values + i * columns;
        for (ptrdiff_t k = i + 1; k < size; k++)
            eliminate(row, factor.values[k * size + i], right.values + k * columns, columns);
        for (ptrdiff_t j = 0; j < columns; j++) row[j] /= factor.values[i * size + i];
    }
}
