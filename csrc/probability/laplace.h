/* The generalised asymmetric Laplace law (Yan and Kottas, 2017), with P(e <= 0) = p0 and shape g.
 *
 * For g < 0 it is the mirror image of the law at 1 - p0 and -g. For g >= 0, with
 * G(x) = 2 Phi(-x) exp(x^2 / 2), p = p0 / G(g), t = e (1 - p) / g and k = p g / (1 - p):
 *     e <= 0   CDF = p0 exp((1 - p) e)
 *     e > 0    1 - CDF = E (G(t) - p G(t + g)) + (1 - p) (M - exp(-k t) G(k)),  E = exp(-t^2 / 2)
 *              M = E G(k - t) if t <= k, else 2 exp(k^2 / 2 - k t) - E G(t - k)
 * No factor exp(k^2 / 2) stands alone, so it holds its digits as g nears its bound. */
#pragma once
#include "../vecmath.h"

typedef struct {
    bool mirrored;
    double p0, p, g, k, inverse_h;
    double near, far; /* the factors of the exponential where t <= k, and beyond */
} laplace;

INLINE double twice_mills(double x) { return 2 * mills(splat(x))[0]; }

/* False if g is out of bounds. */
static bool set_laplace(laplace *law, double p0, double g) {
    law->mirrored = g < 0;
    law->p0 = p0 = g < 0 ? 1 - p0 : p0;
    law->g = g = fabs(g);
    law->p = g ? p0 / twice_mills(g) : p0;
    law->k = law->p * g / (1 - law->p);
    law->inverse_h = fmin((1 - law->p) / g, 1e150);
    law->near = -(1 - law->p) * twice_mills(law->k);
    law->far = 2 * (1 - law->p) + law->near * exp(-law->k * law->k / 2);
    return law->p < 1;
}

INLINE double laplace_deviation(const laplace *law) {
    double p = law->p, h = law->g / (1 - p);
    return sqrt(h * h * (1 - 2 / PI) + 1 / (p * p) + 1 / ((1 - p) * (1 - p)));
}

/* The CDF as whole + tail, where whole is 0 or 1, so that both ends keep their digits. */
typedef struct {
    vec whole, tail;
} split_cdf;

INLINE split_cdf laplace_cdf(const laplace *law, vec e) {
    e = clamp(law->mirrored ? -e : e, 1e100);
    vmask above = e > 0;
    vec t = vabs(e) * law->inverse_h;
    vmask beyond = t > law->k;
    vec rate = keep(beyond, splat(law->k * law->k / 2)) - law->p * e;
    vec tail = vexp(pick(above, rate, (1 - law->p) * e));
    tail *= pick(above, pick(beyond, splat(-law->far), splat(-law->near)), splat(law->p0));
    if (any(above & (t < 38))) {
        vec own = (1 - law->p) * mills(vabs(t - law->k));
        vec rest = mills(t) - law->p * mills(t + law->g) + pick(beyond, -own, own);
        tail -= keep(above, 2 * vexp(-0.5 * t * t) * rest);
    }
    return law->mirrored ? (split_cdf){keep(~above, splat(1)), -tail}
                         : (split_cdf){keep(above, splat(1)), tail};
}

INLINE vec chance_between(split_cdf lower, split_cdf upper) {
    return vmax(splat(0), (upper.whole - lower.whole) + (upper.tail - lower.tail));
}
