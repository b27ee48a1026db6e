/* Boxes of more than three dimensions, by Genz's (1992) separation of variables.
 *
 * Each normal variable in turn is drawn within its interval, given the earlier ones, at a
 * quasi-random quantile. The product of the intervals' probabilities, times the weights that undo
 * the aim of tilt.h, then averages to the box's. The last variable is not drawn, so all the levels
 * of its scale share one set of draws. For a t, a draw of the gamma first rescales the limits.
 * No one aim suits all the levels of a scale, so for those the gamma is integrated out again. */
#pragma once
#include "arrays.h"
#include "tilt.h"

/* The point with the share `along` of the interval's probability below it; that one's logarithm. */
INLINE vec draw_within(vec lower, vec upper, vec width, vec along, vec *logprob) {
    interval_ends ends = ends_of(OS_PROBIT, NULL, lower, upper);
    link_value near = ends.near;
    *logprob = interval_between(ends, width).logprob;
    vec far_cdf = ends.far.cdf * vexp(ends.far.exponent - near.exponent);
    vec below = far_cdf + pick(ends.mirrored, 1 - along, along) * (near.cdf - far_cdf);
    vec x = normal_quantile(near.exponent + vlog(below / (1 - below * vexp(near.exponent))));
    return clamp(pick(ends.mirrored, -x, x), FAR_LIMIT);
}

/* The gamma is drawn with a logistic logarithm, whose tails are heavier than its own. */
typedef struct {
    double shape, centre, spread, log_constant;
} gamma_draws;

static gamma_draws aim_gamma(int df, const aim *at) {
    double half = df / 2.0, spread = 0.65 / sqrt(half + at->firmness / 2);
    return (gamma_draws){half, 2 * log(at->root_gamma), spread,
                         log(pow(half, half) / tgamma(half) * spread)};
}

INLINE vec draw_root_gamma(const gamma_draws *g, vec along, vec *log_weight) {
    vec log_below = vlog(along), log_above = vlog(1 - along);
    vec log_gamma = g->centre + g->spread * (log_below - log_above), root = vexp(log_gamma / 2);
    *log_weight = g->log_constant + g->shape * (log_gamma - root * root) - log_below - log_above;
    return root;
}

typedef struct {
    int df;
    const law *last; /* the last variable's, given the others */
    os_matrix unit, points;
    ptrdiff_t cells;
    double *limit;      /* of one box, over the root's diagonal */
    double *peak, *sum; /* of the weights, by cell and lane: the total is sum * exp(peak) */
} sampler;

INLINE vec mean_given(os_matrix unit, ptrdiff_t k, const vec *drawn) {
    vec mean = splat(0);
    for (int j = 0; j < k; j++) mean += unit.values[k * unit.rows + j] * drawn[j];
    return mean;
}

static void add_draws(const sampler *in, const aim *at, const gamma_draws *g, ptrdiff_t point) {
    ptrdiff_t last = in->unit.rows - 1, count = in->points.columns;
    const double *along = in->points.values + point;
    vec drawn[OS_MAX_RATERS], log_weight = splat(0), scale = splat(1);
    if (in->df) {
        scale = draw_root_gamma(g, load(along), &log_weight);
        along += count;
    }
    vec form = in->df * scale * scale;
    for (int k = 0; k < last; k++, along += count) {
        const double *ends = in->limit + 2 * k;
        vec tilt = scale * (at->tilt[k] / at->root_gamma), logprob;
        vec mean = tilt + mean_given(in->unit, k, drawn), width = (ends[1] - ends[0]) * scale;
        drawn[k] = tilt + draw_within(ends[0] * scale - mean, ends[1] * scale - mean, width,
                                      load(along), &logprob);
        log_weight += logprob + tilt * (0.5 * tilt - drawn[k]);
        form += drawn[k] * drawn[k];
    }
    vec mean = mean_given(in->unit, last, drawn);
    vec narrowing = in->last->df ? vsqrt((double)in->last->df / form) : splat(1);
    for (ptrdiff_t cell = 0; cell < in->cells; cell++) {
        const double *ends = in->limit + 2 * last + cell;
        double *peak = in->peak + cell * LANES, *sum = in->sum + cell * LANES;
        vec value = log_weight + law_logprob(in->last, (ends[0] * scale - mean) * narrowing,
                                             (ends[1] * scale - mean) * narrowing,
                                             (ends[1] - ends[0]) * scale * narrowing);
        vec old = load(peak), ratio = vexp(-vabs(value - old));
        store(peak, vmax(value, old));
        store(sum, pick(value > old, load(sum) * ratio + 1, load(sum) + ratio));
    }
}

static void sample_box(const sampler *in, const double *gram, double *out) {
    ptrdiff_t last = in->unit.rows - 1;
    double lower[OS_MAX_RATERS], upper[OS_MAX_RATERS];
    for (int k = 0; k <= last; k++) {
        lower[k] = in->limit[2 * k];
        upper[k] = in->limit[2 * k + (k < last ? 1 : in->cells)];
    }
    aim at = find_aim(in->df, in->unit, gram, lower, upper);
    gamma_draws g = in->df ? aim_gamma(in->df, &at) : (gamma_draws){0};
    for (ptrdiff_t j = 0; j < in->cells * LANES; j++) {
        in->peak[j] = -DBL_MAX;
        in->sum[j] = 0;
    }
    for (ptrdiff_t i = 0; i < in->points.columns; i += LANES) add_draws(in, &at, &g, i);
    for (ptrdiff_t cell = 0; cell < in->cells; cell++) {
        vec peaks = load(in->peak + cell * LANES);
        double highest = peaks[0];
        for (int lane = 1; lane < LANES; lane++) highest = fmax(highest, peaks[lane]);
        double sum = total(load(in->sum + cell * LANES) * vexp(peaks - highest));
        double logprob = highest + log(sum / in->points.columns);
        out[cell] = logprob > 0 ? 0 : logprob; /* the weights average 1 only nearly */
    }
}

/* `root` is the lower Cholesky factor, and `points` has a row of numbers in (0, 1) for the gamma,
 * if any, and each variable but the last. A row of `limits` has (lower, upper) for those variables,
 * then the last one's cuts; a row of `out` gets the log probability of each cell between cuts.
 * False if out of memory. */
static bool sequential_logprob(os_family family, os_matrix root, os_matrix points, os_matrix limits,
                               double *out) {
    ptrdiff_t dim = root.rows, last = dim - 1, cells = limits.columns - 2 * last - 1;
    double *unit = malloc((2 * dim * dim + limits.columns + 2 * cells * LANES) * sizeof *unit);
    if (!unit) return false;
    double *gram = unit + dim * dim, *limit = gram + dim * dim, *peak = limit + limits.columns;
    for (int k = 0; k < dim * dim; k++) unit[k] = root.values[k] / root.values[k / dim * (dim + 1)];
    for (int k = 0; k < dim * dim; k++) {
        gram[k] = -(k / dim == k % dim);
        for (int j = 0; j < dim; j++) gram[k] += unit[k / dim * dim + j] * unit[k % dim * dim + j];
    }
    law t, given_others;
    set_law(&t, family.df);
    set_law(&given_others, family.df && cells > 1 ? family.df + last : 0);
    sampler in = {family.df, &given_others, {unit, dim, dim},    points, cells,
                  limit,     peak,          peak + cells * LANES};
    for (ptrdiff_t row = 0; row < limits.rows; row++) {
        for (ptrdiff_t j = 0; j < limits.columns; j += LANES) {
            vec u = load_some(limits.values + row * limits.columns + j, limits.columns - j);
            store_some(limit + j, limit_in(family, &t, u).value, limits.columns - j);
        }
        for (ptrdiff_t j = 0; j < limits.columns; j++)
            limit[j] /= root.values[least(j / 2, last) * (dim + 1)];
        sample_box(&in, gram, out + row * cells);
    }
    free(unit);
    return true;
}
