/* log P(lower < Z <= upper) for each link, with its derivatives in the two limits.
 *
 * An interval above zero is mirrored below it, where F is small and has all its digits. A link
 * gives F and f there as multiples of one exponential, which is never evaluated, so nothing
 * underflows. A new link is an entry of os_link, and a case of link_at and ordinal_interval. */
#pragma once
#include "student.h"

#define FAR_LIMIT 1e100  /* stands in for infinity, so that 0 times it is 0 */
#define GUMBEL_LIMIT 300 /* on z, so that exp(z) can be squared */

typedef struct {
    vec exponent;
    vec cdf, pdf; /* over exp(exponent) */
    vec slope;    /* f' / f */
} link_value;

/* For a symmetric law, from its values at -|z|. */
INLINE link_value symmetric(vec z, link_value tail) {
    vmask above = z > 0;
    vec scale = vexp(tail.exponent);
    return (link_value){keep(~above, tail.exponent), pick(above, 1 - scale * tail.cdf, tail.cdf),
                        pick(above, scale * tail.pdf, tail.pdf), tail.slope};
}

/* F = 1 - exp(-exp(z)) where `minimum` is set, else its mirror image exp(-exp(-z)). */
INLINE link_value gumbel(vec z, vmask minimum) {
    vec t = vexp(vmin(splat(GUMBEL_LIMIT), pick(minimum, z, -z))), survival = vexp(-t);
    vmask above = z > 0;
    return (link_value){pick(minimum, keep(~above, z), -t),
                        pick(minimum, pick(above, 1 - survival, vexprel(-t, survival)), splat(1)),
                        pick(minimum, pick(above, t * survival, survival), t),
                        pick(minimum, 1 - t, t - 1)};
}

INLINE link_value link_at(os_link link, const law *t, vec z, vmask mirrored) {
    vec size = vabs(z);
    switch (link) {
    case OS_LOGIT: {
        vec odds = vexp(-size), share = 1 / (1 + odds);
        return (link_value){vmin(splat(0), z), share, pick(z > 0, odds, splat(1)) * share * share,
                            times_sign((odds - 1) * share, z)};
    }
    case OS_PROBIT:
        return symmetric(z, (link_value){-0.5 * z * z, mills(size), splat(INV_SQRT_2PI), -z});
    case OS_CLOGLOG: return gumbel(z, ~mirrored);
    case OS_LOGLOG: return gumbel(z, mirrored);
    case OS_CAUCHIT: {
        vec c = 1 / (1 + z * z);
        return (link_value){splat(0), vatan2(splat(1), -z) * (1 / PI), c * (1 / PI), -2 * z * c};
    }
    default: {
        if (!t) __builtin_unreachable();
        vec c = 1 / (1 + z * z * t->inv_df), root = vsqrt(c);
        vec odds = root / (1 + size * root * sqrt(t->inv_df));
        return symmetric(z, (link_value){log_kernel(t, z * z, 0), student_mantissa(t, odds * odds),
                                         t->peak * root, -(1 + t->inv_df) * z * c});
    }
    }
}

typedef struct {
    vec logprob;
    vec gradient[2]; /* in the lower and the upper limit */
    vec slope[2];    /* f' / f at each: the Hessian is diag(slope * gradient) - gradient^2 */
} interval;

/* The law at the limits nearer and further from its centre. */
typedef struct {
    link_value near, far;
    vmask mirrored;
} interval_ends;

INLINE interval_ends ends_of(os_link link, const law *t, vec lower, vec upper) {
    lower = clamp(lower, FAR_LIMIT);
    upper = clamp(upper, FAR_LIMIT);
    vmask mirrored = lower + upper > 0;
    return (interval_ends){link_at(link, t, pick(mirrored, -lower, upper), mirrored),
                           link_at(link, t, pick(mirrored, -upper, lower), mirrored), mirrored};
}

/* `width` is upper - lower, from a caller who may know it to more digits. */
INLINE interval interval_between(interval_ends ends, vec width) {
    link_value near = ends.near, far = ends.far;
    vmask mirrored = ends.mirrored;
    vec ratio = vexp(far.exponent - near.exponent), far_pdf = far.pdf * ratio;
    vec mass = near.cdf - far.cdf * ratio;
    /* The difference cancels on a narrow interval, where the corrected trapezium is exact. */
    vmask narrow = width * (1 + vabs(near.slope)) < 1e-3;
    vec bend = (far.slope * far_pdf - near.slope * near.pdf) * (1.0 / 12);
    mass = pick(narrow, width * (0.5 * (near.pdf + far_pdf) + width * bend), mass);

    vec inverse = 1 / mass, at_near = near.pdf * inverse, at_far = far_pdf * inverse;
    return (interval){
        near.exponent + vlog(mass),
        {-pick(mirrored, at_near, at_far), pick(mirrored, at_far, at_near)},
        {pick(mirrored, -near.slope, far.slope), pick(mirrored, -far.slope, near.slope)}};
}

INLINE interval link_interval(os_link link, const law *t, vec lower, vec upper, vec width) {
    return interval_between(ends_of(link, t, lower, upper), width);
}

/* The links that users choose, each compiled on its own. */
static interval ordinal_interval(os_link link, vec lower, vec upper) {
    vec width = upper - lower;
    switch (link) {
    case OS_LOGIT: return link_interval(OS_LOGIT, NULL, lower, upper, width);
    case OS_PROBIT: return link_interval(OS_PROBIT, NULL, lower, upper, width);
    case OS_CAUCHIT: return link_interval(OS_CAUCHIT, NULL, lower, upper, width);
    case OS_CLOGLOG: return link_interval(OS_CLOGLOG, NULL, lower, upper, width);
    default: return link_interval(OS_LOGLOG, NULL, lower, upper, width);
    }
}

static vec law_logprob(const law *t, vec lower, vec upper, vec width) {
    return t->df ? link_interval(OS_STUDENT, t, lower, upper, width).logprob
                 : link_interval(OS_PROBIT, t, lower, upper, width).logprob;
}

INLINE void law_cdf_in_step(const law *t, const vec *x, int count, vec *out) {
    UNROLL
    for (int k = 0; k < count; k++) {
        out[k] = x[k];
        if (!t->df) continue;
        link_value value = link_at(OS_STUDENT, t, clamp(x[k], FAR_LIMIT), ALL_LANES);
        out[k] = keep(x[k] > -INFINITY, vexp(value.exponent) * value.cdf);
    }
    if (!t->df) normal_cdf_in_step(out, count);
}
