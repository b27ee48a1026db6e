/* Each loan's survival and its chances of ending so far, from those of each of its rows. */
#include "../ordsurv.h"

/* `order` lists the rows by loan and age, and `is_last` marks where a loan ends in it. `chances`
 * are those of surviving, defaulting and prepaying in a row. `out` gets four runs of `count`:
 * survival, marginal and cumulative default, and cumulative prepayment. */
void os_term_structure(const int32_t *order, const uint8_t *is_last, ptrdiff_t count,
                       const double *const chances[3], double *out) {
    double alive = 1, defaulted = 0, prepaid = 0;
    for (ptrdiff_t i = 0; i < count; i++) {
        ptrdiff_t row = order[i];
        double marginal = alive * chances[1][row];
        defaulted += marginal;
        prepaid += alive * chances[2][row];
        alive *= chances[0][row];
        out[row] = alive;
        out[count + row] = marginal;
        out[2 * count + row] = defaulted < 1 ? defaulted : 1;
        out[3 * count + row] = prepaid < 1 ? prepaid : 1;
        if (is_last[i]) alive = 1, defaulted = prepaid = 0;
    }
}
