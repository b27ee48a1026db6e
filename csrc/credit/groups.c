/* A column against its rows' groups. A table by group has a last row for the code -1. */
#include "../ordsurv.h"

static inline ptrdiff_t place_of(int32_t code, ptrdiff_t groups) { return code < 0 ? groups : code; }

/* A choice by address, since a branch on scattered gaps would mispredict. */
static inline double either(bool first, const double *yes, const double *no) {
    return *(const double *[]){no, yes}[first];
}

/* Adds up each group's finite values, and their number. */
void os_group_totals(const double *values, const int32_t *group, ptrdiff_t count, ptrdiff_t groups,
                     double (*totals)[2]) {
    for (ptrdiff_t i = 0; i < count; i++) {
        double *total = totals[place_of(group[i], groups)];
        bool is_known = isfinite(values[i]);
        total[0] += either(is_known, values + i, &(double){0});
        total[1] += is_known;
    }
}

/* out = (x - less) / over, where x is the value within [floor, cap], or for a gap `fill`.
 * A row of `rules` is fill, less, over. */
void os_rescale(const double *values, const int32_t *group, ptrdiff_t count, ptrdiff_t groups,
                const double (*rules)[3], double floor, double cap, double *out) {
    for (ptrdiff_t i = 0; i < count; i++) {
        const double *rule = rules[place_of(group[i], groups)];
        double x = either(isnan(values[i]), rule, values + i);
        x = floor > x ? floor : x;
        x = cap < x ? cap : x;
        out[i] = (x - rule[1]) / rule[2];
    }
}
