/* The log probability of a rectangle in two or three dimensions, under a normal or a t.
 *
 * Given its first variable, the rest of a normal or t is again one, so
 *     P = integral over x of f(x) P(rest | x).
 * The integrand is positive and has one peak, so in logarithms this is accurate anywhere. Three
 * dimensions always take that route. Two take it only where their four corners cancel. */
#pragma once
#include "corner.h"
#include "quadrature.h"

#define CORNERS_CANCEL_BELOW 2e-7 /* their error of 1e-15 is then 5e-9 of the result */

typedef struct {
    vec limit[OS_MAX_DIM][2]; /* lower, upper */
    vec width[OS_MAX_DIM];    /* their difference, which rescaling the limits would blur */
} box;

/* pair[k] joins the two variables other than k; in two dimensions only pair[2] is set. */
typedef struct {
    int dim;
    correlation pair[3];
    correlation partial[3]; /* pair[k], given variable k */
} shape;

/* rho lists (0, 1), (0, 2), (1, 2). */
static void share_shape(shape *s, const law *t, int dim, const double *rho) {
    s->dim = dim;
    if (dim == 2) {
        share_correlation(&s->pair[2], t, rho[0]);
        return;
    }
    for (int k = 0; k < 3; k++) set_correlations(&s->pair[k], splat(rho[2 - k]));
    for (int k = 0; k < 3; k++) {
        const correlation *a = &s->pair[(k + 1) % 3], *b = &s->pair[(k + 2) % 3];
        vec partial = residual(s->pair[k].rho, a->rho, b->rho) * a->inv_root * b->inv_root;
        share_correlation(&s->partial[k], t, clamp(partial, 1)[0]);
    }
}

/* The box of the other variables, standardised, when variable `axis` is x. */
INLINE box conditional_box(const law *t, const shape *s, const box *b, int axis, vec x) {
    vec narrowing = t->df ? vsqrt((1 + t->inv_df) / (1 + x * x * t->inv_df)) : splat(1);
    box rest;
    for (int k = 0; k < s->dim - 1; k++) {
        int other = k + (k >= axis);
        const correlation *c = &s->pair[3 - axis - other];
        vec scale = narrowing * c->inv_root;
        for (int side = 0; side < 2; side++)
            rest.limit[k][side] = residual(b->limit[other][side], x, c->rho) * scale;
        rest.width[k] = b->width[other] * scale;
    }
    return rest;
}

static vec log_rectangle2(const law *t, const correlation *c, const box *b, vmask exact);

/* log f(x) P(the other variables lie in the box | variable `axis` is x). */
INLINE vec log_face(const law *t, const shape *s, const box *b, int axis, vec x, vmask exact) {
    box rest = conditional_box(t, s, b, axis, x);
    vec inside = s->dim == 2 ? law_logprob(t + 1, rest.limit[0][0], rest.limit[0][1], rest.width[0])
                             : log_rectangle2(t + 1, &s->partial[axis], &rest, exact);
    return log(t->peak) + log_kernel(t, x * x, 1) + inside;
}

typedef struct {
    const law *t;
    const shape *s;
    box b; /* one box, in every lane */
    int axis;
    vmask exact;
} slicing;

static vec log_slice(const void *context, vec x) {
    const slicing *on = context;
    return log_face(on->t, on->s, &on->b, on->axis, x, on->exact);
}

INLINE double clip(double x, const vec limit[2]) {
    return x < limit[0][0] ? limit[0][0] : x > limit[1][0] ? limit[1][0] : x;
}

/* The box's point of highest density, by coordinate descent from each variable's own best. */
static void find_mode(const shape *s, const box *b, double mode[3]) {
    double r[3] = {0, 0, s->pair[2].rho[0]}, best = INFINITY;
    for (int k = 0; k < 2 && s->dim == 3; k++) r[k] = s->pair[k].rho[0];
    for (int first = 0; first < s->dim; first++) {
        double x[3] = {0, 0, 0}, lead = clip(0, b->limit[first]), form = 0;
        for (int k = 0; k < s->dim; k++)
            x[k] = clip(k == first ? lead : r[3 - k - first] * lead, b->limit[k]);
        for (int sweep = 0; sweep < 4; sweep++) {
            form = 0;
            for (int k = 0; k < s->dim; k++) {
                int i = (k + 1) % 3, j = (k + 2) % 3;
                double own = 1 - r[k] * r[k] + 1e-300;
                double pull = (r[j] - r[k] * r[i]) * x[i] + (r[i] - r[k] * r[j]) * x[j];
                if (sweep < 3) x[k] = clip(pull / own, b->limit[k]);
                form += x[k] * (own * x[k] - pull);
            }
        }
        if (first == 0 || form < best) {
            best = form;
            memcpy(mode, x, sizeof x);
        }
    }
}

/* One lane's box, integrated along its narrowest side. Unless `exact`, the faces of a
 * three-dimensional box are taken from their corners, however small. */
static double log_by_slices(const law *t, const shape *s, const box *b, int lane, bool exact) {
    slicing on = {.t = t, .s = s, .exact = exact ? ALL_LANES : ~ALL_LANES};
    for (int k = 0; k < s->dim; k++) {
        if (!(b->width[k][lane] > 0)) return -INFINITY;
        for (int side = 0; side < 2; side++) on.b.limit[k][side] = splat(b->limit[k][side][lane]);
        on.b.width[k] = splat(b->width[k][lane]);
        if (b->width[k][lane] < b->width[on.axis][lane]) on.axis = k;
    }
    double mode[3], distance = 1, root = 1;
    find_mode(s, &on.b, mode);
    for (int k = 0; k < s->dim; k++) {
        distance = fmax(distance, fabs(mode[k]));
        if (k != on.axis) root = fmin(root, s->pair[3 - k - on.axis].root[0]);
    }
    if (distance > 1e90) return -INFINITY;

    /* Away from the bulk a normal's peak narrows, and a t's widens. */
    double centre = mode[on.axis], outside = fabs(centre) * root;
    box rest = conditional_box(t, s, &on.b, on.axis, splat(centre));
    for (int k = 0; k < s->dim - 1; k++) outside = fmax(outside, fabs(clip(0, rest.limit[k])));
    double spread = sqrt(1 + distance * distance * t->inv_df);
    double steepness = 1 + outside / (4 + outside * outside * t->inv_df);
    double reach = distance * (t->df ? 40 * pow(10, 14 * t->inv_df) : 40);

    integrand f = {.log_value = log_slice,
                   .context = &on,
                   .centre = centre,
                   .scale = 4 * root * spread / steepness,
                   .tolerance = s->dim == 2 ? 1e-11 : 1e-8,
                   .log_noise = exact ? -INFINITY : -36};
    return log_integral(&f, clip(centre - reach, on.b.limit[on.axis]),
                        clip(centre + reach, on.b.limit[on.axis]));
}

/* Under a correlation of +-1 the two variables are one. */
static double log_on_diagonal(const law *t, double rho, const box *b, int lane) {
    double lower = fmax(b->limit[0][0][lane], rho * b->limit[1][rho < 0][lane]);
    double upper = fmin(b->limit[0][1][lane], rho * b->limit[1][rho > 0][lane]);
    if (!(lower < upper)) return -INFINITY;
    return law_logprob(t, splat(lower), splat(upper), splat(upper - lower))[0];
}

/* Lanes outside `exact` need only a small absolute error in the probability. */
static vec log_rectangle2(const law *t, const correlation *c, const box *b, vmask exact) {
    vec probability = by_corners(t, c, b->limit[0], b->limit[1]);
    vec result = vlog(vmin(splat(1), probability));
    /* A t's wedges have df / 2 terms, and their rounding adds up. */
    vmask tail = exact & (probability < CORNERS_CANCEL_BELOW * (1 + t->df / 24));
    if (!any(tail)) return result;
    shape one;
    one.dim = 2;
    for (int lane = 0; lane < LANES; lane++) {
        if (!tail[lane]) continue;
        double rho = c->rho[lane];
        set_correlations(&one.pair[2], splat(rho));
        result[lane] = fabs(rho) == 1 ? log_on_diagonal(t, rho, b, lane)
                                      : log_by_slices(t, &one, b, lane, true);
    }
    return result;
}

/* Only the first `lanes` lanes are wanted. */
static vec log_rectangle(const law *t, const shape *s, const box *b, ptrdiff_t lanes) {
    vmask wanted = lane_numbers() < (double)lanes;
    if (s->dim == 2) return log_rectangle2(t, &s->pair[2], b, wanted);
    vec result = splat(0);
    for (int lane = 0; lane < least(lanes, LANES); lane++) {
        double value = log_by_slices(t, s, b, lane, false);
        if (value < log(CORNERS_CANCEL_BELOW / 10)) value = log_by_slices(t, s, b, lane, true);
        result[lane] = fmin(value, 0);
    }
    return result;
}
