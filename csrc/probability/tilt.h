/* Where to aim the draws for a box, so that one far in the tails is hit as well as a central one.
 *
 * Write the normal as L z, and divide each row of L and its limits by its diagonal entry. Variable
 * k is then s_k + w_k, where s_k is the mean that it is drawn around and w_k is a standard normal
 * cut to its interval. Aiming z_k at  tilt_k = sum over j > k of L_jk E(w_j)  makes the log weight
 * level in every draw, at the draws' means. So  s = (L L' - I) E(w),  which Newton's method solves,
 * with steps halved until  E(w)'(L L' - I) E(w) / 2 + sum of (log P_k - s_k E(w_k))  falls.
 *
 * A t is a normal over the root of a gamma variable g, whose mean given the box is about
 *     (v + firmness) / (v + |z|^2 / g),   where  firmness = sum of 1 - var(w_k). */
#pragma once
#include "../cholesky.h"
#include "links.h"

enum { MOST_AIMS = 3000 }; /* iterations; only a nearly singular matrix takes more than dozens */

typedef struct {
    double tilt[OS_MAX_RATERS];
    double root_gamma, firmness; /* the tilt is for limits times `root_gamma` */
} aim;

/* The mean of each w, 1 less its variance, and log P - shift * mean. */
static void cut_normals(const double *lower, const double *upper, double scale, const double *shift,
                        ptrdiff_t dim, double *mean, double *firm, double *height) {
    for (int k = 0; k < dim; k += LANES) {
        vec s = load_some(shift + k, dim - k);
        interval w = ordinal_interval(OS_PROBIT, scale * load_some(lower + k, dim - k) - s,
                                      scale * load_some(upper + k, dim - k) - s);
        vec m = -w.gradient[0] - w.gradient[1];
        vec bend = m * m - w.slope[0] * w.gradient[0] - w.slope[1] * w.gradient[1];
        store(mean + k, m);
        store(height + k, w.logprob - s * m);
        store(firm + k, pick(vabs(m) < 1e3, vmin(splat(1), vmax(splat(1e-12), bend)), splat(1)));
    }
}

/* Solves (I + gram diag(firm)) step = miss, in its symmetric form. */
static bool solve_step(ptrdiff_t dim, const double *gram, const double *firm, const double *miss,
                       double *step) {
    double values[OS_MAX_RATERS * OS_MAX_RATERS + OS_OVERRUN];
    os_matrix matrix = {memcpy(values, gram, dim * dim * sizeof *gram), dim, dim};
    for (int k = 0; k < dim; k++) values[k * dim + k] += 1 / firm[k];
    if (cholesky(matrix, firm, 0) >= 0) return false;
    cholesky_solve(matrix, (os_matrix){memcpy(step, miss, dim * sizeof *miss), dim, 1}, false);
    for (int k = 0; k < dim; k++) step[k] /= firm[k];
    return true;
}

/* `unit` is the divided L, and `gram` is L L' - I. The weights undo any aim, so where the search
 * fails there is simply no tilt. */
static aim find_aim(int df, os_matrix unit, const double *gram, const double *lower,
                    const double *upper) {
    ptrdiff_t dim = unit.rows;
    double shift[OS_MAX_RATERS] = {0}, step[OS_MAX_RATERS + OS_OVERRUN] = {0}, lowest = INFINITY;
    aim at = {.root_gamma = 1};
    for (int k = 0; k < dim && df; k++) /* where no limit is far out, the search is easy */
        at.root_gamma = fmin(at.root_gamma, 10 / fmax(fmax(lower[k], -upper[k]), 10));
    for (int iteration = 0; iteration < MOST_AIMS; iteration++) {
        double mean[OS_MAX_RATERS], firm[OS_MAX_RATERS], miss[OS_MAX_RATERS],
            heights[OS_MAX_RATERS];
        double form = 0, left = 0, height = 0;
        cut_normals(lower, upper, at.root_gamma, shift, dim, mean, firm, heights);
        at.firmness = 0;
        for (int k = 0; k < dim; k++) {
            at.tilt[k] = 0;
            miss[k] = -shift[k];
            for (int j = 0; j < dim; j++) miss[k] += gram[k * dim + j] * mean[j];
            for (int j = k + 1; j < dim; j++) at.tilt[k] += unit.values[j * dim + k] * mean[j];
            form += (at.tilt[k] + mean[k]) * (at.tilt[k] + mean[k]);
            left += miss[k] * miss[k];
            at.firmness += firm[k];
            height += heights[k] + mean[k] * (miss[k] + shift[k]) / 2;
        }
        if (left < 1e-4 + 1e-12 * form) {
            double gamma = at.root_gamma * at.root_gamma;
            double growth = df ? sqrt((df + at.firmness) / (df * gamma + form)) : 1;
            if (fabs(growth - 1) < 0.02) return at;
            at.root_gamma *= growth;
            for (int k = 0; k < dim; k++) shift[k] *= growth;
            lowest = INFINITY;
        } else if (height > lowest + 1e-9 * fabs(lowest)) {
            for (int k = 0; k < dim; k++) shift[k] -= step[k] /= 2;
        } else if (solve_step(dim, gram, firm, miss, step)) {
            for (int k = 0; k < dim; k++) shift[k] += step[k];
            lowest = height;
        } else {
            break;
        }
    }
    return (aim){.root_gamma = 1};
}
