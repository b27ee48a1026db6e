/* From the derivatives of terms in their own few slots to those in the model's parameters.
 *
 * A limit is a threshold less x'b, so a slot's derivative goes to one threshold as it is, and to
 * the coefficients times -x. The coefficients' Hessian is one X'WX for each pair of raters. */
#pragma once
#include "../probability/derivatives.h"
#include "../rows.h"

/* The terms of one subset of raters within a tile, weighted. */
typedef struct {
    const int *raters;
    const double *pairs[3];
    ptrdiff_t pair_place[3];
    ptrdiff_t start;
    int count, rows[TILE + LANES]; /* counted from `start` */
    double gradient[OS_MAX_SLOTS][TILE];
    double hessian[OS_MAX_SLOTS * (OS_MAX_SLOTS + 1) / 2][TILE];
} batch;

INLINE int packed(int a, int b) { return a > b ? a * (a + 1) / 2 + b : b * (b + 1) / 2 + a; }

INLINE ptrdiff_t block_of(const os_ordinal *model, int rater) {
    return model->separate ? rater * os_padded(model->x.columns) : 0;
}

/* Stores a vector of terms, with each correlation's slot turned into that of its parameter. */
INLINE void record(batch *b, int i, int dim, term *value, vec weight, bool outer) {
    for (int a = 2 * dim; a < slot_count(dim); a++) {
        const double *pair = b->pairs[a - 2 * dim];
        carry_slot(value, dim, a, splat(pair[1]), splat(pair[2]));
    }
    UNROLL
    for (int a = 0; a < slot_count(dim); a++) {
        store(b->gradient[a] + i, weight * value->gradient[a]);
        UNROLL
        for (int c = 0; c <= a; c++) {
            vec second = outer ? -value->gradient[a] * value->gradient[c] : value->hessian[a][c];
            store(b->hessian[packed(a, c)] + i, weight * second);
        }
    }
}

INLINE void find_places(const os_ordinal *model, const batch *b, int dim, int i, ptrdiff_t *place) {
    UNROLL
    for (int k = 0; k < dim; k++) {
        place[2 * k] = model->cut[b->raters[k] * model->x.rows + b->start + b->rows[i]];
        place[2 * k + 1] = place[2 * k] + 1;
    }
    for (int a = 2 * dim; a < slot_count(dim); a++) place[a] = b->pair_place[a - 2 * dim];
}

/* Adds a derivative of the term, given by slot, to a vector over all the parameters. */
INLINE void add_by_slot(const os_ordinal *model, const batch *b, int dim, const ptrdiff_t *place,
                        const double *by_slot, const double *x, double *sum) {
    double shared = 0;
    UNROLL
    for (int a = 0; a < slot_count(dim); a++) sum[place[a]] += by_slot[a];
    UNROLL
    for (int k = 0; k < dim; k++) {
        double shift = -by_slot[2 * k] - by_slot[2 * k + 1];
        shared += shift;
        if (model->separate)
            add_row(sum + block_of(model, b->raters[k]), shift, x, model->x.columns);
    }
    if (!model->separate) add_row(sum, shared, x, model->x.columns);
}

INLINE void add_scores(const os_ordinal *model, const batch *b, int dim, os_sums sums) {
    for (int i = 0; i < b->count; i++) {
        ptrdiff_t place[OS_MAX_SLOTS], row = b->start + b->rows[i];
        double by_slot[OS_MAX_SLOTS];
        find_places(model, b, dim, i, place);
        for (int a = 0; a < slot_count(dim); a++) by_slot[a] = b->gradient[a][i];
        add_by_slot(model, b, dim, place, by_slot, row_of(model->x, row),
                    sums.scores + sums.unit[b->rows[i]] * os_padded(model->size));
    }
}

/* The second derivative in the linear predictors of the batch's raters j and k, added `times`. */
INLINE void add_curvature(const batch *b, int j, int k, double times, double *weight) {
    for (int i = 0; i < b->count; i++)
        weight[i] +=
            times *
            ((b->hessian[packed(2 * j, 2 * k)][i] + b->hessian[packed(2 * j, 2 * k + 1)][i]) +
             (b->hessian[packed(2 * j + 1, 2 * k)][i] +
              b->hessian[packed(2 * j + 1, 2 * k + 1)][i]));
}

INLINE void add_derivatives(const os_ordinal *shared_model, const batch *b, int dim, os_sums sums,
                            double *gathered) {
    const os_ordinal copy = *shared_model, *model = &copy; /* no store can alias a local */
    ptrdiff_t columns = model->x.columns, stride = os_padded(model->size);
    const double *x = row_of(model->x, b->start + b->rows[0]);
    if (b->rows[b->count - 1] - b->rows[0] >= b->count) {
        for (int i = 0; i < b->count; i++)
            set_row(gathered + i * columns, 1, row_of(model->x, b->start + b->rows[i]), columns);
        x = gathered;
    }

    for (int i = 0; i < b->count; i++) {
        ptrdiff_t place[OS_MAX_SLOTS];
        double by_slot[OS_MAX_SLOTS];
        find_places(model, b, dim, i, place);
        UNROLL
        for (int a = 0; a < slot_count(dim); a++) by_slot[a] = b->gradient[a][i];
        add_by_slot(model, b, dim, place, by_slot, x + i * columns, sums.gradient);
        for (int a = 0; a < slot_count(dim); a++) {
            UNROLL
            for (int c = 0; c < slot_count(dim); c++) by_slot[c] = b->hessian[packed(a, c)][i];
            add_by_slot(model, b, dim, place, by_slot, x + i * columns,
                        sums.hessian + place[a] * stride);
        }
    }

    double weight[TILE] = {0};
    for (int k = 0; k < dim; k++)
        for (int j = 0; j <= k; j++) {
            add_curvature(b, j, k, model->separate || j == k ? 1 : 2, weight);
            if (!model->separate && j < dim - 1) continue;
            ptrdiff_t corner =
                block_of(model, b->raters[k]) * stride + block_of(model, b->raters[j]);
            gram_tile(sums.hessian + corner, stride, weight, x, columns, columns, b->count);
            memset(weight, 0, sizeof weight);
        }
}
