/* Merton's two equations, in units of the discounted debt and of the horizon.
 *
 * With equity e of deviation v, and assets x of deviation s:
 *     e = x N(d + s) - N(d),    v e = s x N(d + s),    log x = s d + s^2 / 2.
 * The first two give s = v e / (e + N(d)), which leaves one equation in d:
 *     s d + s^2 / 2 + log N(d + s) - log(e + N(d)) = 0.
 * Since e < x < 1 + e, its root has a bracket in closed form, which guards Newton's method. */
#pragma once
#include "../vecmath.h"

enum { MERTON_STEPS = 200 };

typedef struct {
    vec miss, slope;
} merton_point;

INLINE merton_point merton_at(vec d, vec e, vec v) {
    vec gauss = vexp(-0.5 * d * d), tail = gauss * mills(vabs(d));
    vec claims = e + pick(d > 0, 1 - tail, tail), s = v * e / claims, upper = d + s;

    vec upper_gauss = vexp(-0.5 * upper * upper), ratio = mills(vabs(upper));
    vec upper_tail = upper_gauss * ratio, scaled_cdf = pick(upper > 0, 1 - upper_tail, ratio);
    vec hazard = INV_SQRT_2PI * pick(upper > 0, upper_gauss, splat(1)) / scaled_cdf;

    /* log(N(d + s) / claims). Near 1, the tails restore what the quotient rounded away. */
    vec inverse = 1 / claims, quotient = scaled_cdf * inverse;
    vec lost = keep((d > 0) & (e < 0.01), (tail - upper_tail - e) * inverse - (quotient - 1));
    vec log_share = vlog(quotient) + lost - keep(upper <= 0, 0.5 * upper * upper);

    vec growth = INV_SQRT_2PI * gauss * inverse; /* of log claims, and minus that of log s */
    merton_point at = {s * (d + 0.5 * s) + log_share,
                       s + hazard - growth * (1 + s * (upper + hazard))};

    /* At a tiny s those terms cancel. The miss is also the integral of g = t + N'(t) / N(t) from d
     * to d + s, less log(1 + e / N(d)), and three terms of g's series then give it in full. */
    vmask narrow = (s < 1e-4) & (d > -37);
    if (any(narrow)) {
        vec cdf = pick(d > 0, 1 - tail, tail), h = INV_SQRT_2PI * gauss / cdf;
        vec g = d + h, g1 = 1 - h * g, g2 = h * (g * g - g1);
        vec miss = s * (g + 0.5 * s * (g1 + s * g2 / 3)) - vlog1p(e / cdf);
        vec slope = s * (g1 + 0.5 * s * g2 - growth * (upper + hazard)) + h * e / claims;
        at = (merton_point){pick(narrow, miss, at.miss), pick(narrow, slope, at.slope)};
    }
    return at;
}

/* Gives log x and s, or NaN for a row that does not settle. */
static void merton(const double *equity, const double *deviation, ptrdiff_t count,
                   double *log_assets, double *asset_deviation) {
    for (ptrdiff_t i = 0; i < count; i += LANES) {
        vec e = load_some(equity + i, count - i), v = load_some(deviation + i, count - i);
        vec least_s = v * e / (1 + e), d = vlog1p(e) / least_s - 0.5 * least_s;
        vec low = -vsqrt(2 * vlog1p(1 / e)) - v - 1, high = d + 1 + 1e-9 * vabs(d);
        vmask open = ALL_LANES;
        for (int step = 0; step < MERTON_STEPS && any(open); step++) {
            merton_point at = merton_at(d, e, v);
            low = pick(at.miss < 0, d, low);
            high = pick(at.miss > 0, d, high);
            vec next = d - at.miss / at.slope, size = 1 + vabs(d);
            vmask inside = (next >= low) & (next <= high) & (at.slope > 0);
            vmask settled = (inside & (vabs(next - d) < 1e-7 * size)) | (high - low < 1e-14 * size);
            /* Rounding can leave Newton's steps wandering, so late ones alternate with halving. */
            if (step > 20 && step % 2) inside &= settled;
            d = pick(open, pick(inside, next, 0.5 * (low + high)), d);
            open &= ~settled;
        }
        vec s = pick(open, splat(NAN), v * e / (e + normal_cdf(d)));
        store_some(log_assets + i, s * (d + 0.5 * s), count - i);
        store_some(asset_deviation + i, s, count - i);
    }
}
