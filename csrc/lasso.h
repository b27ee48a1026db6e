/* The lasso's step: coordinate descent on a quadratic with an l1 penalty,
 *     maximise  slope'd - d' information d / 2 - sum of penalty_j |point_j + d_j|.
 * The information is given, or else it is X' diag(curvature) X and is never formed. */
#pragma once
#include "design/predict.h"

INLINE double best_coordinate(double slope, double curvature, double point, double penalty) {
    double pull = slope + curvature * point, excess = fabs(pull) - penalty;
    return excess > 0 && curvature > 0 ? copysign(excess, pull) / curvature : 0;
}

/* Moves `point` towards the maximum, and keeps `slope` as the quadratic's gradient there. True once
 * the moves are `tolerance` times the greatest so far, and false after about as long as a
 * factorisation takes. */
static bool lasso(os_matrix information, double *restrict slope, const double *penalty,
                  double tolerance, double *greatest, double *point) {
    ptrdiff_t size = information.rows;
    for (double work = 0; work < 2e5 + 25.0 * size * size;) {
        double largest = 0, noise = 0; /* both as losses in the quadratic */
        for (ptrdiff_t j = 0; j < size; j++, work += 50) {
            const double *row = information.values + j * size;
            double best = best_coordinate(slope[j], row[j], point[j], penalty[j]);
            double move = best - point[j];
            noise += 1e-28 * fabs(row[j]) * best * best;
            if (move == 0) continue;
            point[j] = best;
            for (ptrdiff_t k = 0; k < size; k++) slope[k] -= move * row[k];
            double loss = fabs(row[j]) * move * move;
            largest = loss > largest ? loss : largest;
            work += (double)size;
        }
        *greatest = fmax(*greatest, largest);
        if (largest <= tolerance * tolerance * *greatest + noise) return true;
    }
    return false;
}

#define OVERSHOOT 1.1 /* since the rows' own curvatures overstate the likelihood's */

/* A column's move that the rows have yet to follow. */
typedef struct {
    const os_column *column;
    double mean, size;
} column_move;

/* Takes the last move, if there is one, out of the residual. In the same pass it finds the first
 * `count` of the sums of residual * x, curvature * x and curvature * x^2, for x less its centre,
 * and fetches the `next` column, which the hardware could not foresee. */
INLINE void weigh_column(const os_descent *d, const column_move *last, ptrdiff_t j, ptrdiff_t next,
                         int count, double sums[3]) {
    vec even[3] = {{0}}, odd[3] = {{0}}; /* which take turns, so that no sum waits for itself */
    double centre = d->centre[j], mean = last ? last->mean : 0, size = last ? last->size : 0;
    for (ptrdiff_t start = 0, some; start < d->rows; start += some) {
        some = whole_vectors(d->rows - start);
        double values[2][TILE], *residuals = d->residual + start;
        const char *view = view_tile(&d->columns[j], start, some, centre, values[0]);
        const char *moved = last ? view_tile(last->column, start, some, mean, values[1]) : NULL;
        const double *curvature = d->curvature + start;
        uintptr_t ahead = (uintptr_t)d->columns[next].data + start * sizeof(double);
#pragma GCC unroll 4
        for (ptrdiff_t i = 0; i < some; i += LANES) {
            __builtin_prefetch((const void *)(ahead + i * sizeof(double)), 0, 2);
            vec residual = load(residuals + i), weight = load(curvature + i);
            if (last)
                store(residuals + i, residual -= size * weight * (load_view(moved, i) - mean));
            vec x = load_view(view, i) - centre, factor[3] = {residual, weight, weight * x};
            UNROLL
            for (int k = 0; k < count; k++) {
                vec sum = even[k] + factor[k] * x;
                even[k] = odd[k];
                odd[k] = sum;
            }
        }
    }
    for (int k = 0; k < count; k++) sums[k] = total(even[k] + odd[k]);
}

/* A move takes curvature * shift out of the residual, so the shift need not follow each one. */
static void add_working_residual(const os_descent *d, double sign) {
    for (ptrdiff_t i = 0; i < d->rows; i += LANES) {
        vec residual = load(d->residual + i), weight = load(d->curvature + i);
        if (sign > 0) store(d->curvature + i, weight = vmax(weight, 1e-6 * vabs(residual) + 1e-99));
        store(d->shift + i, load(d->shift + i) + sign * residual / weight);
    }
}

static void shuffle(int32_t *values, ptrdiff_t count, uint64_t seed) {
    for (; count; count--) {
        seed = seed * 6364136223846793005u + 1; /* Knuth's multiplier */
        int32_t *drawn = values + ((seed >> 32) * count >> 32), value = *drawn;
        *drawn = values[count - 1];
        values[count - 1] = value;
    }
}

/* A turn for each chosen column, centred on its mean under the curvature. Returns the sum of
 * curvature * move^2. The order is shuffled, or columns that share a factor would crawl. */
static double descend(const os_descent *d, int32_t *chosen, ptrdiff_t count, uint64_t seed) {
    column_move last = {0};
    double sums[3], moved = 0;
    shuffle(chosen, count, seed);
    add_working_residual(d, 1);
    while (count--) {
        ptrdiff_t j = chosen[count], next = chosen[count - (count > 0)];
        bool is_out = d->point[j] == 0 && last.size == 0; /* then its slope may settle it */
        if (is_out) weigh_column(d, NULL, j, next, 1, sums);
        if (is_out && fabs(d->slope[j] = sums[0] * d->scale[j]) <= d->lasso[j]) continue;
        if (last.size != 0)
            weigh_column(d, &last, j, next, 3, sums);
        else
            weigh_column(d, NULL, j, next, 3, sums);
        double mean = sums[1] / d->total_curvature, scale = d->scale[j];
        double curvature = (sums[2] - mean * sums[1]) * scale * scale + d->ridge[j];
        d->slope[j] = sums[0] * scale - d->ridge[j] * d->point[j];
        double best = best_coordinate(d->slope[j], curvature / OVERSHOOT, d->point[j], d->lasso[j]);
        last = (column_move){&d->columns[j], d->centre[j] + mean, (best - d->point[j]) * scale};
        moved += curvature * (best - d->point[j]) * (best - d->point[j]);
        d->point[j] = best;
    }
    if (last.size != 0) weigh_column(d, &last, chosen[0], chosen[0], 0, sums);
    add_working_residual(d, -1);
    return moved;
}
