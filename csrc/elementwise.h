/* Whole-array steps that NumPy takes slowly, or in several passes. */
#pragma once
#include "vecmath.h"

/* In place. */
static void exp_array(double *values, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i += LANES)
        store_some(values + i, vexp(load_some(values + i, count - i)), count - i);
}

/* In place. Zero, subnormal and negative values are left to the C library. */
static void log_array(double *values, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i += LANES) {
        vec x = load_some(values + i, count - i), found = vlog(x);
        for (int lane = 0; lane < LANES && any(x < DBL_MIN); lane++)
            found[lane] = x[lane] < DBL_MIN ? log(x[lane]) : found[lane];
        store_some(values + i, found, count - i);
    }
}

/* Are all the values in the closed range, and so none NaN? */
static bool within(const double *values, ptrdiff_t count, double low, double high) {
    vmask inside = ALL_LANES;
    for (ptrdiff_t i = 0; i < count; i += LANES) {
        vec x = load_some(values + i, count - i);
        inside &= (x >= low) & (x <= high);
    }
    return !any(~inside);
}

/* Or -1, if none is greater. It guards every use of codes as indices. */
static int32_t largest_code(const int32_t *codes, ptrdiff_t count) {
    int32_t found = -1;
    for (ptrdiff_t i = 0; i < count; i++) found = codes[i] > found ? codes[i] : found;
    return found;
}
