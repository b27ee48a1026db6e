/* Elementary functions on vectors, each within about 2 ulp unless it says otherwise. */
#pragma once
#include "simd.h"
#include "tables.h"

#define PI 3.14159265358979323846
#define LOG2_E 1.44269504088896340736
#define LN2 0.693147180559945309417
#define INV_SQRT_2PI 0.398942280401432677940

#define LN2_HIGH 0x1.62e42feep-1 /* times a whole number below 2^20, exact */
#define LN2_LOW 0x1.a39ef35793c76p-33
#define ROUNDER 0x1.8p52 /* adding it rounds to a whole number, left in the low bits */

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

enum { MAX_STEP = 8 }; /* chains of arithmetic that it takes to keep the multipliers busy */

/* With fewer vectors than that, even and odd powers run as two chains. */
INLINE void horner_in_step(const vec *x, int count, const double *c, int terms, vec *out) {
    int chains = count < MAX_STEP ? 2 : 1;
    vec power[MAX_STEP], sum[2][MAX_STEP];
    UNROLL
    for (int k = 0; k < count; k++) power[k] = chains == 2 ? x[k] * x[k] : x[k];
    UNROLL
    for (int n = terms - 1; n >= 0; n--) {
        UNROLL
        for (int k = 0; k < count; k++)
            sum[n % chains][k] =
                n + chains < terms ? sum[n % chains][k] * power[k] + c[n] : splat(c[n]);
    }
    UNROLL
    for (int k = 0; k < count; k++) out[k] = chains == 2 ? sum[1][k] * x[k] + sum[0][k] : sum[0][k];
}

INLINE vec horner(vec x, const double *c, int terms) {
    vec value;
    horner_in_step(&x, 1, c, terms, &value);
    return value;
}
#define POLYNOMIAL(x, table) horner(x, table, LENGTH(table))

/* 0 below -708, so never subnormal; infinite above 709.4. */
INLINE vec vexp(vec x) {
    vec inside = vmin(splat(710), vmax(splat(-708), x));
    vec shifted = inside * LOG2_E + (ROUNDER + 1023), k = shifted - (ROUNDER + 1023);
    vec r = inside - k * LN2_HIGH - k * LN2_LOW;
    vec scale = (vec)((vbits)shifted << 52);
    return keep(~(x < -708), (r * POLYNOMIAL(r, EXPREL) + 1) * scale);
}

/* 2^x in place for -1020 < x <= 0, relative error 4e-16, with no checks. It takes several vectors
 * in step, since one alone would wait on its own latency. */
INLINE void exp2_in_step(vec *x, int count) {
    vec shifted[MAX_STEP], r[MAX_STEP];
    UNROLL
    for (int k = 0; k < count; k++) {
        shifted[k] = x[k] + ROUNDER;
        r[k] = x[k] - (shifted[k] - ROUNDER);
    }
    horner_in_step(r, count, EXP2, LENGTH(EXP2), x);
    UNROLL
    for (int k = 0; k < count; k++) x[k] = (vec)((vbits)x[k] + ((vbits)shifted[k] << 52));
}

/* (exp(x) - 1) / x, given exp(x). */
INLINE vec vexprel(vec x, vec exp_x) {
    return pick(vabs(x) < LN2 / 2, POLYNOMIAL(x, EXPREL), (exp_x - 1) / x);
}

/* e[k] is exp(x) less its first k Taylor terms, over x^k. Errors reach 100 ulp near |x| = 1. */
INLINE void exp_remainders(vec x, vec e[5]) {
    static const double inverse_factorial[4] = {1, 1, 0.5, 1.0 / 6};
    vec series[5], inverse = 1 / x;
    series[4] = POLYNOMIAL(x, EXP_FOURTH);
    for (int k = 3; k > 0; k--) series[k] = inverse_factorial[k] + x * series[k + 1];
    e[0] = vexp(x);
    for (int k = 1; k < 5; k++)
        e[k] = pick(vabs(x) < 1, series[k], (e[k - 1] - inverse_factorial[k - 1]) * inverse);
}

/* Minus infinity for anything below the smallest normal number, negative ones too. */
INLINE vec vlog(vec x) {
    const uint64_t root_half = 0x3fe6a09e667f3bcd, one = 0x3ff0000000000000;
    vbits moved = (vbits)x + (one - root_half);
    vec k = (vec)((moved >> 52) | (vbits)splat(0x1p52)) - (0x1p52 + 1023);
    vec f = (vec)((moved & 0x000fffffffffffff) + root_half) - 1;
    vec s = f / (f + 2), square = s * s;
    vec result =
        k * LN2_HIGH + (f - (s * (f - 2 * square * POLYNOMIAL(square, ATANH)) - k * LN2_LOW));
    return pick(x < DBL_MIN, splat(-INFINITY), pick(x <= DBL_MAX, result, x));
}

/* For finite x > -1. */
INLINE vec vlog1p(vec x) {
    vec sum = 1 + x;
    return vlog(sum) + (x - (sum - 1)) / sum;
}

/* For finite arguments, not both zero. */
INLINE vec vatan2(vec y, vec x) {
    vec small = vmin(vabs(x), vabs(y)), large = vmax(vabs(x), vabs(y));
    vmask far = small > 0.41421356237309503 * large; /* tan(pi / 8) */
    vec s = (small - keep(far, large)) / (large + keep(far, small)), square = s * s;
    vec angle = keep(far, splat(PI / 4)) + (s + s * square * POLYNOMIAL(square, ATAN));
    angle = pick(vabs(y) > vabs(x), PI / 2 - angle, angle);
    return times_sign(pick(x < 0, PI - angle, angle), y);
}

/* Phi(-x) exp(x^2 / 2) for x >= 0. Past 1e25 it is level, which no exp(-x^2 / 2) can show. */
INLINE vec mills(vec x) {
    x = vmin(splat(1e25), x);
    return POLYNOMIAL(x, MILLS_TOP) / POLYNOMIAL(x, MILLS_BOTTOM);
}

/* Phi in place, with its relative accuracy down to x = -37, and 0 below. NaN is not kept. */
INLINE void normal_cdf_in_step(vec *x, int count) {
    vec size[MAX_STEP], gauss[MAX_STEP], top[MAX_STEP], bottom[MAX_STEP];
    UNROLL
    for (int k = 0; k < count; k++) {
        size[k] = vmin(vabs(x[k]), splat(37));
        gauss[k] = -LOG2_E / 2 * size[k] * size[k];
    }
    horner_in_step(size, count, MILLS_TOP, LENGTH(MILLS_TOP), top);
    horner_in_step(size, count, MILLS_BOTTOM, LENGTH(MILLS_BOTTOM), bottom);
    UNROLL
    for (int k = 0; k < count; k++) top[k] = keep(size[k] < 37, top[k] / bottom[k]);
    exp2_in_step(gauss, count);
    UNROLL
    for (int k = 0; k < count; k++) x[k] = vabs(keep(x[k] > 0, splat(1)) - gauss[k] * top[k]);
}

INLINE vec normal_cdf(vec x) {
    normal_cdf_in_step(&x, 1);
    return x;
}
