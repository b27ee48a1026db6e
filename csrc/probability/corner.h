/* The bivariate normal and t distribution functions, to an absolute error of a few 1e-16.
 *
 * Genz (2004), for a normal whose correlation all rows share and is below 0.925 in size:
 *     F(x, y) = Phi(x) Phi(y) + 1 / (2 pi) * integral over r from 0 to rho of
 *               exp(-(x + y)^2 / (4 + 4r) - (x - y)^2 / (4 - 4r)) / sqrt(1 - r^2).
 * The Gauss nodes are placed in atanh(r), which needs fewer of them than his asin(r).
 *
 * Otherwise the plane is cut into wedges, as by Owen (1956) and Dunnett and Sobel (1954):
 *     F(x, y) = (F(x) + F(y)) / 2 - acos(rho) / (2 pi) + V(x, n(y, x)) + V(y, n(x, y)),
 * where n(y, x) = (y - rho x) / sqrt(1 - rho^2), and V(h, n) is the probability of the triangle
 * (0, 0), (h, 0), (h, n) under no correlation. This holds up to rho = +-1 with no branch. */
#pragma once
#include "links.h"

#define GENZ_LIMIT 0.925

typedef struct {
    vec rho, root, inv_root; /* root = sqrt(1 - rho^2), kept above zero */
    int nodes;               /* of Genz's rule, or 0 */
    double sum_rate[OS_MAX_GAUSS + LANES], gap_rate[OS_MAX_GAUSS + LANES];
    double weight[OS_MAX_GAUSS + LANES];
} correlation;

INLINE void set_correlations(correlation *c, vec rho) {
    c->rho = rho;
    c->root = vmax(splat(1e-30), vsqrt((1 - rho) * (1 + rho)));
    c->inv_root = 1 / c->root;
    c->nodes = 0;
}

static void share_correlation(correlation *c, const law *t, double rho) {
    set_correlations(c, splat(rho));
    if (t->df || !(fabs(rho) < GENZ_LIMIT)) return;
    /* The node count and the cubic warp were fitted to keep the rule's error below 3e-16. */
    double end = atanh(rho), lean = fmin(0.04, 0.03 * fabs(end)), spread = 0.0345 * end * end;
    c->nodes = (int)ceil(4.3 + 6.75 * fabs(end));
    const os_rule *rule = &os_gauss[c->nodes];
    for (int i = 0; i < c->nodes; i += LANES) {
        vec x = load_some(rule->node + i, c->nodes - i);
        vec stretch = 1 - 2 * lean * x - spread * (1 - 3 * x * x);
        vec e = vexp(0.5 * end * (1 + x + (1 - x * x) * (lean - spread * x))), square = e * e;
        vec weight = load_some(rule->weight + i, c->nodes - i) * stretch;
        store(c->sum_rate + i, -LOG2_E / 8 * (1 + 1 / square));
        store(c->gap_rate + i, -LOG2_E / 8 * (1 + square));
        store(c->weight + i, weight * end / (2 * PI * (e + 1 / e)));
    }
}

/* y - rho x, with no cancellation beyond that of y -+ x when rho is near +-1. */
INLINE vec residual(vec y, vec x, vec rho) {
    vec sign = keep(vabs(rho) > 0.5, times_sign(splat(1), rho));
    return (y - sign * x) + (sign - rho) * x;
}

/* Genz's integral at `count` points at once: their chains of arithmetic overlap. */
INLINE void genz_integrals(const correlation *c, const vec *x, const vec *y, int count, vec *out) {
    vec sum[MAX_STEP], gap[MAX_STEP], area[MAX_STEP];
    UNROLL
    for (int k = 0; k < count; k++) {
        /* Past these bounds every node is below 1e-19; within them no power of 2 underflows.
         * The NaN of two infinite limits takes the bound too. */
        vmask positive = c->rho > 0;
        sum[k] = vmin((x[k] + y[k]) * (x[k] + y[k]), pick(positive, splat(340), splat(170)));
        gap[k] = vmin((x[k] - y[k]) * (x[k] - y[k]), pick(positive, splat(170), splat(340)));
        area[k] = splat(0);
    }
    for (int i = 0; i < c->nodes; i++) {
        vec height[MAX_STEP];
        UNROLL
        for (int k = 0; k < count; k++)
            height[k] = sum[k] * c->sum_rate[i] + gap[k] * c->gap_rate[i];
        exp2_in_step(height, count);
        UNROLL
        for (int k = 0; k < count; k++) area[k] += c->weight[i] * height[k];
    }
    UNROLL
    for (int k = 0; k < count; k++) out[k] = area[k];
}

/* V(h, n) = a / (2 pi) * integral over t in [0, 1] of (1 - exp(-h^2 d / 2)) / d, where a = n / h
 * and d = 1 + a^2 t^2. A steep triangle is a rectangle less a flat one. */
INLINE vec normal_wedge(vec h, vec n, vec cdf_h) {
    vec large = vmax(vabs(h), vabs(n)), a = vmin(vabs(h), vabs(n)) / vmax(splat(1e-300), large);
    vec rate = -LOG2_E / 2 * vmin(splat(100), large * large), square = a * a, sum = splat(0);
    const os_rule *rule = &os_gauss[20]; /* the integrand is even: half the nodes serve */
    for (int i = 0; i < 10; i += 5) {
        vec share[5], height[5];
        UNROLL
        for (int k = 0; k < 5; k++) {
            vec d = 1 + square * (rule->node[i + k] * rule->node[i + k]);
            share[k] = rule->weight[i + k] / d;
            height[k] = rate * d;
        }
        exp2_in_step(height, 5);
        UNROLL
        for (int k = 0; k < 5; k++) sum += (1 - height[k]) * share[k];
    }
    vec flat = sum * a * (0.5 / PI), box = vabs(cdf_h - 0.5) * vabs(normal_cdf(n) - 0.5);
    return times_sign(times_sign(pick(vabs(n) > vabs(h), box - flat, flat), h), n);
}

/* Both wedges of a t, less the angle: with D = 1 + (h^2 + n^2) / v, which the two share, a wedge
 * is the sum of K_j for j = 1, 2, ... or 3/2, 5/2, ... up to v / 2, where
 *     K_(j + 1) = (h n / (v D^j) + (2j - 1) K_j) / (2j (1 + h^2 / v)). */
INLINE vec student_wedges(const law *t, const correlation *c, const vec h[2], const vec n[2]) {
    vec d = 1 + (h[0] * h[0] + n[0] * n[0]) * t->inv_df, inverse = 1 / d;
    vec shrink[2], term[2], power, sum;
    bool odd = t->df % 2;
    UNROLL
    for (int k = 0; k < 2; k++) shrink[k] = 1 / (1 + h[k] * h[k] * t->inv_df);
    if (odd) {
        vec root = vsqrt(d);
        power = root * inverse;
        term[0] = term[1] = splat(0);
        sum = -vatan2(c->root * root, c->rho + h[0] * h[1] * t->inv_df);
    } else {
        power = inverse;
        UNROLL
        for (int k = 0; k < 2; k++) {
            vec scale = vsqrt(shrink[k] * t->inv_df);
            term[k] = h[k] * scale * vatan2(n[k] * scale, splat(1));
        }
        sum = term[0] + term[1] - vatan2(c->root, c->rho);
    }
    for (int twice_j = 2 - odd; twice_j < t->df; twice_j += 2, power *= inverse) {
        UNROLL
        for (int k = 0; k < 2; k++) {
            term[k] = (h[k] * n[k] * t->inv_df * power + (twice_j - 1.0) * term[k]) *
                      (shrink[k] * (1.0 / twice_j));
            sum += term[k];
        }
    }
    return sum * (0.5 / PI);
}

/* F(x, y) - (F(x) + F(y)) / 2, by wedges. Only the normal uses the margins' values. */
static vec wedges(const law *t, const correlation *c, vec x, vec y, vec cdf_x, vec cdf_y) {
    vec h[2] = {clamp(x, 1e50), clamp(y, 1e50)};
    vec n[2] = {residual(h[1], h[0], c->rho) * c->inv_root,
                residual(h[0], h[1], c->rho) * c->inv_root};
    if (t->df) return student_wedges(t, c, h, n);
    return normal_wedge(h[0], n[0], cdf_x) + normal_wedge(h[1], n[1], cdf_y) -
           vatan2(c->root, c->rho) * (0.5 / PI);
}

/* Frechet's bounds, which remove rounding noise where one margin settles the answer. */
INLINE vec within_bounds(vec joint, vec cdf_x, vec cdf_y) {
    vec small = vmin(cdf_x, cdf_y), large = vmax(cdf_x, cdf_y);
    return vmin(small, vmax(vmax(splat(0), small - (1 - large)), joint));
}

/* F at `count` vectors of points, which must share `c`. */
INLINE void bivariate_cdf(const law *t, const correlation *c, const vec *x, const vec *y, int count,
                          vec *out) {
    vec cdf_x[MAX_STEP], cdf_y[MAX_STEP];
    law_cdf_in_step(t, x, count, cdf_x);
    law_cdf_in_step(t, y, count, cdf_y);
    if (c->nodes) {
        genz_integrals(c, x, y, count, out);
        UNROLL
        for (int k = 0; k < count; k++) out[k] += cdf_x[k] * cdf_y[k];
    } else {
        for (int k = 0; k < count; k++)
            out[k] = 0.5 * (cdf_x[k] + cdf_y[k]) + wedges(t, c, x[k], y[k], cdf_x[k], cdf_y[k]);
    }
    UNROLL
    for (int k = 0; k < count; k++) out[k] = within_bounds(out[k], cdf_x[k], cdf_y[k]);
}

/* The probability of a rectangle from its four corners: absolute error about 1e-15. */
static vec by_corners(const law *t, const correlation *c, const vec x[2], const vec y[2]) {
    vec cdf[4] = {x[0], x[1], y[0], y[1]}, *cdf_x = cdf, *cdf_y = cdf + 2, corner[4];
    if (!t->df) normal_cdf_in_step(cdf, 4);
    vec product = splat(0);
    if (c->nodes) {
        genz_integrals(c, (vec[]){x[0], x[0], x[1], x[1]}, (vec[]){y[0], y[1], y[0], y[1]}, 4,
                       corner);
        product = (cdf_x[1] - cdf_x[0]) * (cdf_y[1] - cdf_y[0]);
    } else {
        for (int k = 0; k < 4; k++)
            corner[k] = wedges(t, c, x[k / 2], y[k % 2], cdf_x[k / 2], cdf_y[k % 2]);
    }
    return product + ((corner[3] - corner[2]) - (corner[1] - corner[0]));
}
