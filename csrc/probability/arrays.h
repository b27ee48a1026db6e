/* The probabilities over arrays. NaN, or a correlation outside [-1, 1], gives NaN. */
#pragma once
#include "derivatives.h"
#include "trivariate.h"

INLINE vec argument_at(os_argument a, ptrdiff_t i, ptrdiff_t count) {
    return a.shared ? splat(*a.values) : load_some(a.values + i, count - i);
}

INLINE carried limit_in(os_family family, const law *t, vec u) {
    return family.logistic ? logistic_to_student(t, u) : (carried){u, splat(1), splat(0)};
}

INLINE void cdf2_vectors(os_family family, const law *t, correlation *c, const os_argument *in,
                         ptrdiff_t start, ptrdiff_t count, int vectors, double *out) {
    vec x[MAX_STEP], y[MAX_STEP], joint[MAX_STEP];
    vmask invalid[MAX_STEP];
    if (!in[2].shared) set_correlations(c, argument_at(in[2], start, count));
    UNROLL
    for (int k = 0; k < vectors; k++) {
        vec u = argument_at(in[0], start + k * LANES, count);
        vec v = argument_at(in[1], start + k * LANES, count);
        invalid[k] = is_nan(u) | is_nan(v) | ~(vabs(c->rho) <= 1);
        x[k] = limit_in(family, t, u).value;
        y[k] = limit_in(family, t, v).value;
    }
    bivariate_cdf(t, c, x, y, vectors, joint);
    UNROLL
    for (int k = 0; k < vectors; k++) {
        ptrdiff_t i = start + k * LANES;
        store_some(out + i, pick(invalid[k], splat(NAN), joint[k]), count - i);
    }
}

/* Arguments: x, y, rho. */
static void cdf2_array(os_family family, const os_argument *in, ptrdiff_t count, double *out) {
    law t;
    correlation c;
    set_law(&t, family.df);
    if (family.logistic) learn_guess(&t);
    share_correlation(&c, &t, in[2].shared ? *in[2].values : 1);
    ptrdiff_t i = 0;
    if (c.nodes) {
        for (; i + MAX_STEP * LANES <= count; i += MAX_STEP * LANES)
            cdf2_vectors((os_family){0, false}, &NORMAL, &c, in, i, count, MAX_STEP, out);
    }
    for (; i < count; i += LANES) cdf2_vectors(family, &t, &c, in, i, count, 1, out);
}

/* Arguments: x, y, z, rho_xy, rho_xz, rho_yz. */
static void cdf3_array(const os_argument *in, ptrdiff_t count, double *out) {
    for (ptrdiff_t i = 0; i < count; i += LANES) {
        vec x[3], r[3];
        vmask invalid = ~ALL_LANES;
        for (int k = 0; k < 3; k++) {
            x[k] = argument_at(in[k], i, count);
            r[k] = argument_at(in[5 - k], i, count);
            invalid |= is_nan(x[k]) | is_nan(r[k]);
        }
        store_some(out + i, pick(invalid, splat(NAN), trivariate_cdf(&NORMAL, x, r)), count - i);
    }
}

/* Arguments: the slots of derivatives.h. Three dimensions need shared correlations. Unless NULL,
 * `gradient` is slots by count, and `hessian` slots by slots by count. */
static void logprob_array(os_family family, int dim, const os_argument *in, ptrdiff_t count,
                          double *out, double *gradient, double *hessian) {
    laws row;
    law *t = set_laws(&row, family.df);
    if (family.logistic) learn_guess(t);
    int slots = slot_count(dim);
    double rho[3];
    for (int k = 2 * dim; k < slots; k++) rho[k - 2 * dim] = in[k].shared ? *in[k].values : 1;
    shape s;
    share_shape(&s, t, dim, rho);

    for (ptrdiff_t i = 0; i < count; i += LANES) {
        if (!in[2 * dim].shared) set_correlations(&s.pair[2], argument_at(in[2 * dim], i, count));
        vmask invalid = ~(vabs(s.pair[2].rho) <= 1), empty = ~ALL_LANES;
        carried limits[2 * OS_MAX_DIM];
        for (int k = 0; k < 2 * dim; k += 2) {
            vec lower = argument_at(in[k], i, count), upper = argument_at(in[k + 1], i, count);
            invalid |= is_nan(lower) | is_nan(upper);
            empty |= lower >= upper;
            limits[k] = limit_in(family, t, keep(~invalid, lower));
            limits[k + 1] = limit_in(family, t, keep(~invalid, upper));
        }
        term result;
        if (gradient) {
            rectangle_term(t, &s, limits, family.logistic, count - i, &result);
        } else {
            box b = box_of(limits, dim);
            result.logprob = log_rectangle(t, &s, &b, count - i);
        }
        vec value = pick(invalid, splat(NAN), pick(empty, splat(-INFINITY), result.logprob));
        store_some(out + i, value, count - i);
        for (int a = 0; a < slots && gradient; a++) {
            store_some(gradient + a * count + i, result.gradient[a], count - i);
            for (int c = 0; c < slots; c++)
                store_some(hessian + (a * slots + c) * count + i,
                           a > c ? result.hessian[a][c] : result.hessian[c][a], count - i);
        }
    }
}

/* Unless NULL, `slope` gets the derivative in a shift of the latent variable's mean. */
static void link_logprob_array(os_link link, const double *lower, const double *upper,
                               ptrdiff_t count, double *out, double *slope) {
    for (ptrdiff_t i = 0; i < count; i += LANES) {
        ptrdiff_t left = count - i;
        interval in =
            ordinal_interval(link, load_some(lower + i, left), load_some(upper + i, left));
        store_some(out + i, in.logprob, left);
        if (slope) store_some(slope + i, -in.gradient[0] - in.gradient[1], left);
    }
}

/* The probability of each level between `cuts` less eta, as rows by levels. Each cut needs only
 * its smaller tail, so small probabilities at either end keep their digits. */
static void level_probabilities(os_link link, const double *cuts, ptrdiff_t levels,
                                const double *eta, ptrdiff_t count, double *out) {
    for (ptrdiff_t i = 0; i < count; i += LANES) {
        vec shift = load_some(eta + i, count - i), below = splat(0), whole_below = splat(0);
        for (ptrdiff_t k = 0; k < levels; k++) {
            vec tail = splat(0), whole = splat(1); /* F is whole + tail */
            if (k < levels - 1) {
                vec z = clamp(cuts[k + 1] - shift, FAR_LIMIT);
                link_value value = link_at(link, NULL, -vabs(z), z > 0);
                tail = pick(z > 0, -value.cdf, value.cdf) * vexp(value.exponent);
                whole = keep(z > 0, whole);
            }
            vec chance = vmax(splat(0), (whole - whole_below) + (tail - below));
            for (int lane = 0; lane < least(LANES, count - i); lane++)
                out[(i + lane) * levels + k] = chance[lane];
            below = tail;
            whole_below = whole;
        }
    }
}
