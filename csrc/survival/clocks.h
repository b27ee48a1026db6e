/* A lifetime's clock u(t), which carries time to the scale of its link, for a tile of rows.
 *
 *   spline     u = a0 + a1 t + sum of a_j N_j(t), on an axis of log time. N_j is the natural cubic
 *              term of inner knot j; `knots` runs from one boundary knot to the other. With no
 *              inner knot this is the accelerated failure time model.
 *   Gompertz   exp(u) = exp(a0) (exp(a1 t) - 1) / a1
 *   piecewise  exp(u) = sum of exp(a_j) times the time spent in piece j, which starts at knots[j]
 *
 * A new clock is one function here, a case of read_clock, and its curvature in lifetime_terms.h. */
#pragma once
#include "../rows.h"
#include "../vecmath.h"

typedef double by_row[TILE];

typedef struct {
    by_row value, bend;               /* u, and Gompertz's second derivative of it in a1 */
    by_row log_rate;                  /* log u'(t) */
    by_row *gradient, *rate_gradient; /* of those two, a row for each parameter */
} reading;

INLINE void spline_clock(os_lifetime f, vec t, int i, reading *out) {
    const double *a = f.point, low = f.knots[0], high = f.knots[f.size - 1];
    vec value = a[0] + a[1] * t, rate = splat(a[1]), inside = vmin(t, splat(high));
    vec from_low = vmax(splat(0), inside - low);
    for (ptrdiff_t j = 2; j < f.size; j++) {
        double knot = f.knots[j - 1], share = (high - knot) / (high - low);
        vec from_knot = vmax(splat(0), inside - knot);
        vec own = from_knot * from_knot, shared = share * from_low * from_low,
            slope = 3 * (own - shared);
        vec basis = own * from_knot - shared * from_low + slope * (t - inside);
        value += a[j] * basis;
        rate += a[j] * slope;
        store(out->gradient[j] + i, basis);
        store(out->rate_gradient[j] + i, slope);
    }
    store(out->value + i, value);
    store(out->gradient[0] + i, splat(1));
    store(out->gradient[1] + i, t);
    if (f.size == 2) return; /* the rate is then the same for all rows */
    vec inverse = keep(rate > 0, 1 / rate);
    store(out->log_rate + i, vlog(rate));
    store(out->rate_gradient[1] + i, inverse);
    for (ptrdiff_t j = 2; j < f.size; j++)
        store(out->rate_gradient[j] + i, load(out->rate_gradient[j] + i) * inverse);
}

INLINE void gompertz_clock(os_lifetime f, vec t, int i, reading *out) {
    /* (exp(x) - 1) / x is exp(x) times its value at -x, which cannot overflow. */
    vec x = f.point[1] * t, e[5];
    exp_remainders(-vabs(x), e);
    vec log_span = vmax(splat(0), x) + vlog(t * e[1]);
    vec first = pick(vabs(x) < 1, 1 - e[2] / e[1], (1 - e[0] / e[1]) / vabs(x)); /* or it cancels */
    vec slope = t * pick(x > 0, 1 - first, first);
    store(out->value + i, f.point[0] + log_span);
    store(out->gradient[0] + i, splat(1));
    store(out->gradient[1] + i, slope);
    store(out->bend + i, t * t * ((e[1] - 2 * e[2] + 2 * e[3]) / e[1] - first * first));
    store(out->log_rate + i, x - log_span);
    store(out->rate_gradient[1] + i, t - slope);
}

/* `hazard` is exp(a_j). */
INLINE void piecewise_clock(os_lifetime f, const double *hazard, vec t, int i, reading *out) {
    vec sum = splat(0), log_hazard = splat(f.point[0]);
    for (ptrdiff_t j = 0; j < f.size; j++) {
        vec end = splat(j + 1 < f.size ? f.knots[j + 1] : INFINITY);
        vec part = hazard[j] * vmax(splat(0), vmin(t, end) - f.knots[j]);
        vmask within = (t > f.knots[j]) & (t <= end);
        sum += part;
        log_hazard = pick(within, splat(f.point[j]), log_hazard);
        store(out->gradient[j] + i, part);
        store(out->rate_gradient[j] + i, keep(within, splat(1)));
    }
    vec value = vlog(sum), inverse = 1 / sum;
    store(out->value + i, value);
    store(out->log_rate + i, log_hazard - value);
    for (ptrdiff_t j = 0; j < f.size; j++) {
        vec share = load(out->gradient[j] + i) * inverse;
        store(out->gradient[j] + i, share);
        store(out->rate_gradient[j] + i, load(out->rate_gradient[j] + i) - share);
    }
}

/* Gives `out` its 2 * size rows of `room`, which is zeros, and sets what no time changes. */
static void prepare_reading(os_lifetime f, by_row *room, reading *out) {
    out->gradient = room;
    out->rate_gradient = room + f.size;
    if (f.clock != OS_SPLINE) return;
    double log_rate = f.point[1] > 0 ? log(f.point[1]) : -INFINITY;
    for (int i = 0; i < TILE; i++) {
        out->log_rate[i] = log_rate;
        out->rate_gradient[1][i] = 1 / f.point[1];
    }
}

static void read_clock(os_lifetime f, const double *time, ptrdiff_t count, reading *out) {
    double hazard[OS_MAX_CLOCK];
    for (ptrdiff_t j = 0; j < f.size && f.clock == OS_PIECEWISE; j++) hazard[j] = exp(f.point[j]);
    for (int i = 0; i < count; i += LANES) {
        vec t = load_some(time + i, count - i);
        switch (f.clock) {
        case OS_SPLINE: spline_clock(f, t, i, out); break;
        case OS_GOMPERTZ: gompertz_clock(f, t, i, out); break;
        case OS_PIECEWISE: piecewise_clock(f, hazard, t, i, out); break;
        }
    }
}

/* `out` gets rows of `count` values: u, log u', and u's derivative in each parameter. False if
 * out of memory. */
static bool read_clock_array(os_lifetime f, const double *time, ptrdiff_t count, double *out) {
    reading at;
    by_row *room = calloc(2 * f.size, sizeof *room);
    if (!room) return false;
    prepare_reading(f, room, &at);
    for (ptrdiff_t start = 0; start < count; start += TILE) {
        ptrdiff_t some = least(TILE, count - start);
        read_clock(f, time + start, some, &at);
        for (ptrdiff_t j = 0; j < f.size + 2; j++)
            memcpy(out + j * count + start,
                   j == 0   ? at.value
                   : j == 1 ? at.log_rate
                            : at.gradient[j - 2],
                   some * sizeof *out);
    }
    free(room);
    return true;
}
