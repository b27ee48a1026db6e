/* What the way a row ends adds to the log-likelihood, in z = x'b + offset + u(t) and the shape Q:
 * log f(z) for an exact time, log S(z) or log F(z) if censored, log(F(z2) - F(z1)) for an interval.
 */
#pragma once
#include "../probability/gamma.h"

/* Derivatives are in the one or two z's, and in Q. */
typedef struct {
    vec value, by_z[2], by_zz[2], by_z1z2, by_q, by_qq, by_zq[2];
} ending;

INLINE shaped_value law_at(os_link link, const gamma_law *g, vec z, vmask mirrored, bool with_cdf) {
    z = clamp(z, FAR_LIMIT);
    if (link == OS_GAMMA) return gamma_at(g, z, mirrored, with_cdf);
    link_value at = link_at(link, NULL, z, mirrored);
    vec bend = link == OS_PROBIT  ? splat(-1)
               : link == OS_LOGIT ? 0.5 * (at.slope * at.slope - 1)
                                  : -vabs(pick(mirrored, at.slope + 1, 1 - at.slope));
    return (shaped_value){.at = at, .bend = bend};
}

/* Lanes in neither mask are right-censored. One look at the law serves all three endings. */
INLINE ending point_ending(os_link link, const gamma_law *g, vec z, vmask exact, vmask left) {
    if (link == OS_CLOGLOG && !any(left)) { /* log S = -exp(z), and log f = z + log S */
        z = vmin(splat(GUMBEL_LIMIT), clamp(z, FAR_LIMIT));
        vec minus = -vexp(z);
        return (ending){.value = keep(exact, z) + minus,
                        .by_z = {keep(exact, splat(1)) + minus},
                        .by_zz = {minus}};
    }
    vmask mirrored = (exact & (z > 0)) | ~(exact | left);
    vec sign = pick(mirrored, splat(-1), splat(1));
    shaped_value law = law_at(link, g, sign * z, mirrored, any(~exact));
    vec inverse = 1 / law.at.cdf, rate = law.at.pdf * inverse, by_q = law.cdf_q * inverse;
    return (ending){.value = law.at.exponent + vlog(pick(exact, law.at.pdf, law.at.cdf)),
                    .by_z = {sign * pick(exact, law.at.slope, rate)},
                    .by_zz = {pick(exact, law.bend, rate * (law.at.slope - rate))},
                    .by_q = pick(exact, law.log_pdf_q, by_q),
                    .by_qq = pick(exact, law.log_pdf_qq, law.cdf_qq * inverse - by_q * by_q),
                    .by_zq = {sign * pick(exact, law.slope_q, rate * (law.log_pdf_q - by_q))}};
}

INLINE ending interval_ending(os_link link, const gamma_law *g, vec lower, vec upper) {
    vmask mirrored = lower + upper > 0;
    shaped_value near = law_at(link, g, pick(mirrored, -lower, upper), mirrored, true);
    shaped_value far = law_at(link, g, pick(mirrored, -upper, lower), mirrored, true);
    interval in = interval_between((interval_ends){near.at, far.at, mirrored}, upper - lower);
    ending out = {.value = in.logprob, .by_z1z2 = -in.gradient[0] * in.gradient[1]};
    if (link == OS_GAMMA) {
        vec at_near = vexp(near.at.exponent - in.logprob),
            at_far = vexp(far.at.exponent - in.logprob);
        out.by_q = at_near * near.cdf_q - at_far * far.cdf_q;
        out.by_qq = at_near * near.cdf_qq - at_far * far.cdf_qq - out.by_q * out.by_q;
    }
    for (int side = 0; side < 2; side++) {
        vec log_pdf_q = pick(side ? ~mirrored : mirrored, near.log_pdf_q, far.log_pdf_q);
        out.by_z[side] = in.gradient[side];
        out.by_zz[side] = in.gradient[side] * (in.slope[side] - in.gradient[side]);
        out.by_zq[side] = in.gradient[side] * (log_pdf_q - out.by_q);
    }
    return out;
}

INLINE void take_where(vmask m, const ending *from, ending *to) {
    to->value = pick(m, from->value, to->value);
    to->by_z1z2 = pick(m, from->by_z1z2, to->by_z1z2);
    to->by_q = pick(m, from->by_q, to->by_q);
    to->by_qq = pick(m, from->by_qq, to->by_qq);
    for (int side = 0; side < 2; side++) {
        to->by_z[side] = pick(m, from->by_z[side], to->by_z[side]);
        to->by_zz[side] = pick(m, from->by_zz[side], to->by_zz[side]);
        to->by_zq[side] = pick(m, from->by_zq[side], to->by_zq[side]);
    }
}

static gamma_law shape_of(os_lifetime f) {
    return f.link == OS_GAMMA ? gamma_with_shape(f.point[f.size]) : (gamma_law){0};
}

/* `out` gets three rows of `count` values: log S(z), and its derivatives in z and Q. */
static void log_survival_array(os_lifetime f, const double *z, ptrdiff_t count, double *out) {
    gamma_law g = shape_of(f);
    for (ptrdiff_t i = 0; i < count; i += LANES) {
        ending at = point_ending(f.link, &g, load_some(z + i, count - i), ~ALL_LANES, ~ALL_LANES);
        store_some(out + i, at.value, count - i);
        store_some(out + count + i, at.by_z[0], count - i);
        store_some(out + 2 * count + i, at.by_q, count - i);
    }
}
