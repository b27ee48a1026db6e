/* The linear predictor of new rows, straight from their columns, with no matrix in between. */
#pragma once
#include "../vecmath.h"
#include "pack.h"

/* Sets out[i] = (x_i - centre)'beta. Returns the largest size of x - centre, or NaN if a value is
 * not finite. */
static double predict(const os_column *columns, ptrdiff_t count, const double *centre,
                      const double *beta, ptrdiff_t rows, double *out) {
    vec largest = splat(0), checksum = splat(0);
    for (ptrdiff_t start = 0; start < rows; start += TILE) {
        ptrdiff_t some = least(TILE, rows - start);
        double values[TILE + OS_PAD], sums[TILE] = {0};
        for (ptrdiff_t j = 0; j < count; j++) {
            read_column(&columns[j], start, some, values);
            for (ptrdiff_t i = some; i % LANES; i++) values[i] = centre[j];
            for (ptrdiff_t i = 0; i < some; i += LANES) {
                vec value = load(values + i) - centre[j];
                largest = vmax(vabs(value), largest);
                store(sums + i, load(sums + i) + beta[j] * value);
            }
        }
        for (ptrdiff_t i = 0; i < some; i += LANES) checksum += 0 * load(sums + i);
        memcpy(out + start, sums, some * sizeof *out);
    }
    double size = total(checksum); /* 0 or NaN */
    for (int lane = 0; lane < LANES; lane++) size = largest[lane] > size ? largest[lane] : size;
    return size;
}

/* In place. NumPy's own is scalar on most processors. */
static void exp_array(double *values, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i += LANES)
        store_some(values + i, vexp(load_some(values + i, count - i)), count - i);
}
