/* The trivariate normal distribution function, by Plackett's identity as in Genz (2004).
 *
 * Keep the largest correlation, r23, and scale the other two by t from 0 to 1:
 *     F = Phi(x1) F(x2, x3; r23) + integral over t of
 *         r12 f(x1, x2; t r12) P(X3 <= x3 | x1, x2) + r13 f(x1, x3; t r13) P(X2 <= x2 | x1, x3).
 * The matrix turns singular at t = 1 / m, where m is the multiple correlation of X1 on the rest.
 * With t = tanh(s) / m that point moves to infinity, and equal panels in s give an absolute error
 * near 1e-15 however close it is. Lanes may differ in their correlations. */
#pragma once
#include "corner.h"

#define PLACKETT_PANEL 1.6 /* what 18 nodes cover in s */
#define PLACKETT_END 34    /* the integrand is below exp(-s) */

INLINE void swap_where(vmask m, vec *a, vec *b) {
    vec first = *a;
    *a = pick(m, *b, first);
    *b = pick(m, first, *b);
}

/* One of the two integrands. `near` joins X1 to the variable at y, `far` joins it to that at z;
 * `short_of_1` is 1 - t, and `spread` is the root of the determinant. Everything is written in
 * residuals, which keep their digits when all the correlations are close to +-1. */
INLINE vec plackett_rate(vec x, vec y, vec z, vec near, vec far, vec r23, vec short_of_1,
                         vec spread) {
    vec slack = (1 - vabs(near)) + vabs(near) * short_of_1; /* 1 - |t near| */
    vec variance = slack * (2 - slack), root = vsqrt(variance), inv_root = 1 / root;
    vec x_given_y = (residual(x, y, near) + short_of_1 * near * y) * inv_root;
    vec covariance = (1 - short_of_1) * residual(far, near, r23);
    vec below = normal_cdf((residual(z, y, r23) * root - covariance * x_given_y) / spread);
    return near * inv_root * vexp(-0.5 * (y * y + x_given_y * x_given_y)) * below;
}

/* r[k] joins the two variables other than k. NaN unless the matrix is a correlation matrix. */
static vec trivariate_cdf(const law *normal, vec x[3], vec r[3]) {
    for (int k = 1; k < 3; k++) {
        vmask larger = vabs(r[k]) > vabs(r[0]);
        swap_where(larger, &r[0], &r[k]);
        swap_where(larger, &x[0], &x[k]);
    }
    for (int k = 0; k < 3; k++) x[k] = clamp(x[k], 40);
    correlation kept;
    set_correlations(&kept, r[0]);
    vec pair;
    bivariate_cdf(normal, &kept, &x[1], &x[2], 1, &pair);

    vec extra = residual(r[1], r[2], r[0]), free = (1 - r[2]) * (1 + r[2]);
    vmask valid = (vabs(r[0]) <= 1) & (free * kept.root * kept.root - extra * extra > -1e-15);
    extra *= kept.inv_root;
    vec unexplained = vmax(splat(1e-300), free - extra * extra); /* 1 - m^2 */
    vec m = vmin(splat(1), vmax(splat(1e-100), vsqrt(r[2] * r[2] + extra * extra)));
    vec slack = unexplained / (1 + m); /* 1 - m */
    vec end = keep(valid, vmin(splat(PLACKETT_END), 0.5 * vlog1p(2 * m / slack)));

    const os_rule *rule = &os_gauss[18];
    vec sum = splat(0), inv_m = 1 / m;
    for (double from = 0; any(end > from); from += PLACKETT_PANEL) {
        vec half = 0.5 * vmax(splat(0), vmin(splat(PLACKETT_PANEL), end - from));
        for (int i = 0; i < 18; i++) {
            vec s = from + half * (1 + rule->node[i]), decay = vexp(-s), square = decay * decay;
            vec share = 1 / (1 + square), sech = 2 * decay * share;
            vec tanh_s = 2 * s * vexprel(-2 * s, square) * share;
            vec short_of_1 = pick(m < 0.5, m - tanh_s, 2 * square * share - slack) * inv_m;
            short_of_1 = vmax(splat(1e-40), short_of_1);
            vec spread = kept.root * sech;
            vec rate = plackett_rate(x[0], x[1], x[2], r[2], r[1], r[0], short_of_1, spread) +
                       plackett_rate(x[0], x[2], x[1], r[1], r[2], r[0], short_of_1, spread);
            sum += keep(half > 0, rule->weight[i] * half * sech * sech * rate);
        }
    }
    vec first = normal_cdf(x[0]);
    vec joint = within_bounds(first * pair + sum * inv_m * (0.5 / PI), first, pair);
    return pick(valid, joint, splat(NAN));
}
