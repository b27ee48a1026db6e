/* The lasso's Newton step: coordinate descent on a quadratic with an l1 penalty,
 *     maximise  slope'd - d' information d / 2 - sum of penalty_j |point_j + d_j|. */
#pragma once
#include "simd.h"

/* Moves `point` to the maximum, until the moves are `tolerance` times the first ones. `slope` is
 * kept as the quadratic's gradient there. */
static void lasso(os_matrix information, double *restrict slope, const double *penalty,
                  double tolerance, double *point) {
    ptrdiff_t size = information.rows;
    double first = 0, work = 0; /* bounded, so that nearly collinear columns cannot stall a step */
    while (work < 2e8) {
        double largest = 0, noise = 0; /* both as losses in the quadratic */
        for (ptrdiff_t j = 0; j < size; j++, work += 20) {
            const double *row = information.values + j * size;
            double pull = slope[j] + row[j] * point[j], excess = fabs(pull) - penalty[j];
            double best = excess > 0 && row[j] > 0 ? copysign(excess, pull) / row[j] : 0;
            double move = best - point[j];
            noise += 1e-28 * fabs(row[j]) * best * best;
            if (move == 0) continue;
            point[j] = best;
            for (ptrdiff_t k = 0; k < size; k++) slope[k] -= move * row[k];
            double loss = fabs(row[j]) * move * move;
            largest = loss > largest ? loss : largest;
            work += (double)size;
        }
        first = fmax(first, largest);
        if (largest <= tolerance * tolerance * first + noise) return;
    }
}
