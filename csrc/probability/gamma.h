/* Prentice's log-gamma law, with its derivatives in the shape Q.
 *
 *     log f(w) = c(Q) - depth(w),    depth(w) = (exp(Q w) - 1 - Q w) / Q^2.
 * Q = 1 is the minimum Gumbel and Q = 0 the normal, and -W has the shape -Q. The incomplete gamma
 * function cancels as Q nears 0, so the smaller tail and its two derivatives are integrated
 * directly, by Gauss panels that widen away from its edge: relative error below 1e-10. */
#pragma once
#include "links.h"

typedef struct {
    double shape;
    double constant[3]; /* c(Q) and its two derivatives */
} gamma_law;

typedef struct {
    vec value, by_w, by_ww, by_q, by_qq, by_wq;
} depth;

INLINE depth depth_at(vec w, vec q) {
    vec e[5], square = w * w;
    exp_remainders(vmin(splat(300), q * w), e);
    return (depth){square * e[2],
                   w * e[1],
                   e[0],
                   square * w * (e[2] - 2 * e[3]),
                   square * square * (e[2] - 4 * e[3] + 6 * e[4]),
                   square * (e[1] - e[2])};
}

/* The integral of exp(edge.value - depth) below y <= 0, and those of its derivatives in q. */
static void integrate_below(vec y, vec q, depth edge, vec sums[3]) {
    const double fall = 38; /* in the log density, past which nothing counts */
    vec rate = vabs(edge.by_w), size = vmax(splat(1e-9), vabs(q));
    vec parabola = 2 * fall / (rate + vsqrt(rate * rate + 2 * fall * edge.by_ww));
    vec cliff = vlog1p(size * (parabola + fall * size / vmax(splat(1), edge.by_ww))) / size;
    vec length = pick(q > 0, vmin(fall / rate, fall * q + sqrt(2 * fall)), vmin(parabola, cliff));
    vec unit = 2 / (rate + vsqrt(edge.by_ww) + size), growth = vlog1p(length / unit);
    const os_rule *rule = &os_gauss[20];
    sums[0] = sums[1] = sums[2] = splat(0);
    int panels = 2 + (int)fmin(8, fabs(q[0]) / 2.5); /* lanes differ only in the sign of q */
    growth *= 0.5 / panels;
    for (int i = 0; i < 20 * panels; i++) {
        vec stretch = vexp(growth * (2 * (i / 20) + 1 + rule->node[i % 20]));
        depth at = depth_at(y - unit * (stretch - 1), q);
        vec mass = vexp(vmin(splat(0), edge.value - at.value)) * stretch * unit * growth *
                   rule->weight[i % 20];
        sums[0] += mass;
        sums[1] -= mass * at.by_q;
        sums[2] += mass * (at.by_q * at.by_q - at.by_qq);
    }
}

static gamma_law gamma_with_shape(double shape) {
    vec q = pick(lane_numbers() == 0, splat(shape), splat(-shape)), sums[3];
    integrate_below(splat(0), q, depth_at(splat(0), q), sums);
    double whole = sums[0][0] + sums[0][1], first = (sums[1][0] - sums[1][1]) / whole;
    return (gamma_law){shape,
                       {-log(whole), -first, first * first - (sums[2][0] + sums[2][1]) / whole}};
}

/* A link's value, with what a density and a shape parameter add. */
typedef struct {
    link_value at;
    vec bend;          /* the derivative of its slope */
    vec cdf_q, cdf_qq; /* over exp(exponent) */
    vec log_pdf_q, log_pdf_qq, slope_q;
} shaped_value;

/* Like link_at. The distribution function is found only if `with_cdf`. */
static shaped_value gamma_at(const gamma_law *g, vec z, vmask mirrored, bool with_cdf) {
    const double *c = g->constant;
    vmask above = z > 0;
    vec sign = pick(mirrored ^ above, splat(-1), splat(1)), turn = pick(above, splat(-1), splat(1));
    vec y = -vmin(splat(1e20), vabs(z)), sums[3] = {splat(1), splat(0), splat(0)};
    depth edge = depth_at(y, sign * g->shape);
    if (with_cdf) integrate_below(y, sign * g->shape, edge, sums);
    link_value tail = {c[0] - edge.value, sums[0], splat(1), -turn * edge.by_w};
    vec scale = pick(above, -vexp(tail.exponent), splat(1)), first = sign * sums[1];
    return (shaped_value){symmetric(z, tail),
                          -edge.by_ww,
                          scale * (first + c[1] * sums[0]),
                          scale * (sums[2] + 2 * c[1] * first + (c[2] + c[1] * c[1]) * sums[0]),
                          c[1] - sign * edge.by_q,
                          c[2] - edge.by_qq,
                          -turn * sign * edge.by_wq};
}
