/* Student's t with whole degrees of freedom v, and the normal as its limit.
 *
 * With c = v / (v + x^2), z = c / (2 + 2 sqrt(1 - c)) and a = v / 2,
 *     F(-|x|) = I_z(a, a) = c^a f(0) / sqrt(v) / (1 - z) * 2F1(1 - a, 1; a + 1; -z / (1 - z)).
 * Gauss's continued fraction for that 2F1 ends by itself when v is even, converges quickly when
 * it is odd, and keeps its relative accuracy however far out x is. */
#pragma once
#include "../vecmath.h"

enum { MAX_FRACTION = 256, GUESS_NODES = 16, GUESS_UNTIL = 16 };

typedef struct {
    int df;        /* 0 for the normal */
    double inv_df; /* 0 for the normal, so that formulas in it serve both */
    double peak;   /* the density at 0 */
    int depth;
    double fraction[MAX_FRACTION];
    bool has_guess; /* see learn_guess */
    double node[GUESS_NODES], guess[GUESS_NODES];
} law;

static const law NORMAL = {.peak = INV_SQRT_2PI};

/* Conditioning on a variable adds a degree of freedom, so laws come in a row: `t + 1` follows. */
typedef struct {
    law given[OS_MAX_DIM + 1];
} laws;

static void set_law(law *t, int df) {
    t->df = df;
    t->inv_df = df ? 1.0 / df : 0;
    t->peak = INV_SQRT_2PI;
    t->depth = 0;
    t->has_guess = false;
    if (!df) return;

    long double ratio = df % 2 ? 1 / 3.14159265358979323846264L : 0.5L;
    for (int v = 2 - df % 2; v < df; v += 2) ratio *= (v + 1.0L) / v;
    t->peak = (double)(ratio / sqrtl(df));

    /* Convergence is slowest at x = 0, so the depth that serves there serves everywhere. */
    double a = df / 2.0, change = 1, quotient = 1;
    for (int n = 1; n <= MAX_FRACTION && fabs(change) > 1e-18; n++) {
        double m = n / 2, top = n % 2 ? (1 - a + m) * (a + m) : m * (2 * a - 1 + m);
        double term = top / ((a + n - 1) * (a + n));
        if (term == 0) break;
        t->fraction[t->depth++] = term;
        quotient = 1 / (1 + term * (n == 1 ? 1 : quotient));
        change *= quotient - 1;
    }
}

static law *set_laws(laws *row, int df) {
    for (int k = 0; k <= OS_MAX_DIM; k++) set_law(&row->given[k], df ? df + k : 0);
    return row->given;
}

/* log (1 + q / v)^(-(v + extra) / 2), which for the normal is -q / 2. */
INLINE vec log_kernel(const law *t, vec q, int extra) {
    return t->df ? -0.5 * (t->df + extra) * vlog1p(q * t->inv_df) : -0.5 * q;
}

/* F(-|x|) / c^(v / 2), given the odds z / (1 - z). */
INLINE vec student_mantissa(const law *t, vec odds) {
    vec top = splat(1), bottom = splat(1);
    for (int n = t->depth - 1; n >= 0; n--) {
        vec next = bottom + t->fraction[n] * odds * top;
        top = bottom;
        bottom = next;
    }
    return t->peak * sqrt(t->inv_df) * (1 + odds) * top / bottom;
}

/* A logistic limit u carried to the law's point with the same probability below it. */
typedef struct {
    vec value, slope, curve;
} carried;

/* Solves log odds(y) = target >= 0 by Halley's method, where y is |x| for the normal, and
 * asinh(|x| / sqrt(v)) for the t. The log odds are then almost straight: two or three steps do.
 * Gives y, and the two derivatives of the log odds there. */
INLINE carried solve_log_odds(const law *t, vec target, vec y) {
    double v = t->df, density = t->df ? t->peak * sqrt(v) : t->peak;
    vec slope = splat(1), curve = splat(0);
    vmask moving = ALL_LANES;
    for (int iteration = 0; iteration < 40 && any(moving); iteration++) {
        vec mantissa, exponent, decay; /* the tail is mantissa * exp(exponent) */
        if (t->df) {
            vec odds = vexp(-2 * y);
            mantissa = student_mantissa(t, odds);
            exponent = -v * (y + vlog1p(0.5 * (odds - 1)));
            decay = v * (1 - odds) / (1 + odds);
        } else {
            mantissa = mills(y);
            exponent = -0.5 * y * y;
            decay = y;
        }
        vec tail = mantissa * vexp(exponent), body = 1 - tail;
        vec miss = vlog(body / mantissa) - exponent - target;
        vec d1 = density / (mantissa * body), bend = d1 * (body - tail) - decay, d2 = d1 * bend;
        vec step = miss / vmax(0.5 * d1, d1 - 0.5 * miss * bend);
        y -= keep(moving, step);
        slope = pick(moving, d1 - d2 * step, slope);
        curve = pick(moving, d2, curve);
        moving &= vabs(step * d1) > 2e-6;
    }
    return (carried){y, slope, curve};
}

INLINE vec rough_guess(const law *t, vec target) {
    double v = t->df, first_slope = 4 * t->peak * sqrt(v);
    double bend = fabs(v - first_slope) / (v * (v + 2) * 1.5);
    return target * (1 + bend * target) / (first_slope + v * bend * target);
}

/* For a t that will carry many limits: y / target as Newton's polynomial in target / (target + 5).
 * Up to GUESS_UNTIL it is near enough that one step settles y. */
static void learn_guess(law *t) {
    for (int i = 0; i < GUESS_NODES; i += LANES) {
        vec node =
            (1 + load(os_gauss[GUESS_NODES].node + i)) * (0.5 * GUESS_UNTIL / (GUESS_UNTIL + 5));
        vec target = 5 * node / (1 - node);
        store(t->node + i, node);
        store(t->guess + i, solve_log_odds(t, target, rough_guess(t, target)).value / target);
    }
    for (int k = 1; k < GUESS_NODES; k++)
        for (int i = GUESS_NODES - 1; i >= k; i--)
            t->guess[i] = (t->guess[i] - t->guess[i - 1]) / (t->node[i] - t->node[i - k]);
    t->has_guess = true;
}

INLINE vec first_guess(const law *t, vec target) {
    if (!t->has_guess) return rough_guess(t, target);
    vec place = target / (target + 5), ratio = splat(0);
    for (int k = GUESS_NODES; k--;) ratio = ratio * (place - t->node[k]) + t->guess[k];
    vmask is_far = target > (double)GUESS_UNTIL;
    return any(is_far) ? pick(is_far, rough_guess(t, target), target * ratio) : target * ratio;
}

/* Past y = 200, which is |u| = 200 v, the limit counts as infinite. */
static carried logistic_to_student(const law *t, vec u) {
    double v = t->df;
    vmask infinite = vabs(u) > 200 * v;
    vec target = keep(~infinite, vabs(u));
    carried y = solve_log_odds(t, target, first_guess(t, target));
    vec grown = vexp(y.value), shrunk = 1 / grown;
    vec x = 0.5 * sqrt(v) * y.value * vexprel(y.value, grown) * (1 + shrunk);
    vec dx = 0.5 * sqrt(v) * (grown + shrunk), dy = 1 / y.slope;
    return (carried){times_sign(pick(infinite, splat(INFINITY), x), u), dx * dy,
                     times_sign((x - dx * y.curve * dy) * dy * dy, u)};
}

/* The point at which the normal has these finite log odds. */
static vec normal_quantile(vec log_odds) {
    vec target = vabs(log_odds), guess = vsqrt(2.55 + 2 * target) - 1.6;
    return times_sign(solve_log_odds(&NORMAL, target, vabs(guess)).value, log_odds);
}
