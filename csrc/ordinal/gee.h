/* The estimating equations of repeated ratings, D' V^-1 (u - m) and D' V^-1 D, with no V formed.
 *
 * With e = exp((threshold_k - x'b) / 2), sqrt(v_k) is e / (1 + e^2), and the residual is 1 / e if
 * Y <= k and -e if not. Both working correlations are those of a sequence in which each item is
 * predicted from the earlier ones, so the errors of those predictions are uncorrelated:
 *     thresholds   from the one before, times exp(-gap / 2)
 *     visits       from a memory: the last visit (ar1), or the sum of all so far (equal)
 * Each visit and threshold then gives one short row, whose products hold both sums. */
#pragma once
#include "../rows.h"
#include "../vecmath.h"

enum { GEE_BEFORE, GEE_OWN, GEE_RESIDUAL, GEE_EXTRA }; /* the entries that follow the covariates */

/* By row of a tile. */
typedef struct {
    ptrdiff_t start, count;
    double eta[TILE], grade[TILE];
    double pull[TILE];   /* the memory's coefficient in the prediction */
    double weight[TILE]; /* the unit's, over the variance of that prediction's error */
    double root[TILE], residual[TILE]; /* at the last threshold */
    double entry[GEE_EXTRA][TILE];
} visit_tile;

static void read_visits(const os_visits *model, visit_tile *in) {
    double a = model->correlation;
    dot_rows(row_of(model->x, in->start), model->x.columns, in->count, model->slopes, in->eta);
    for (ptrdiff_t i = 0; i < in->count; i++) {
        int earlier = model->visit[in->start + i];
        int known = model->equal ? earlier : earlier > 0;
        in->pull[i] = known ? a / (1 + (known - 1) * a) : 0;
        in->weight[i] = model->weight[in->start + i] / (1 - known * a * in->pull[i]);
        in->grade[i] = model->grade[in->start + i];
        model->square[in->start + i] = model->lagged[in->start + i] = 0;
    }
}

static void whiten_threshold(const os_visits *model, int k, visit_tile *in) {
    double gap = k ? model->cuts[k] - model->cuts[k - 1] : INFINITY;
    double rho = exp(-gap / 2), unit = 1 / sqrt(-expm1(-gap));
    for (ptrdiff_t i = 0; i < in->count; i += LANES) {
        vec e = vexp(clamp(0.5 * (model->cuts[k] - load(in->eta + i)), 150)), inverse = 1 / e;
        vec root = 1 / (e + inverse),
            residual = pick(load(in->grade + i) <= (double)k, inverse, -e);
        store(in->entry[GEE_BEFORE] + i, -rho * unit * load(in->root + i));
        store(in->entry[GEE_OWN] + i, unit * root);
        store(in->entry[GEE_RESIDUAL] + i, unit * (residual - rho * load(in->residual + i)));
        store(in->root + i, root);
        store(in->residual + i, residual);
    }
}

/* Each visit's residual times itself, and times the memory of the earlier ones. */
static void add_moments(const os_visits *model, const visit_tile *in, double *memory) {
    double known = *memory;
    for (ptrdiff_t i = 0, row = in->start; i < in->count; i++, row++) {
        double residual = in->entry[GEE_RESIDUAL][i];
        known = model->visit[row] ? known : 0;
        model->square[row] += residual * residual;
        model->lagged[row] += residual * known;
        known = model->equal ? known + residual : residual;
    }
    *memory = known;
}

static void whiten_visits(const os_visits *model, const visit_tile *in, ptrdiff_t width,
                          double *memory, double *rows) {
    ptrdiff_t columns = model->x.columns;
    for (ptrdiff_t i = 0; i < in->count; i++) {
        double *row = rows + i * width, shift = -in->entry[GEE_BEFORE][i] - in->entry[GEE_OWN][i];
        set_row(row, shift, row_of(model->x, in->start + i), columns);
        for (int j = 0; j < GEE_EXTRA; j++) row[columns + j] = in->entry[j][i];
    }
    for (ptrdiff_t i = 0; i < in->count && model->correlation != 0; i++) {
        double kept = model->equal && model->visit[in->start + i];
        for (ptrdiff_t j = 0; j < columns + GEE_EXTRA; j += LANES) {
            vec own = load(rows + i * width + j), known = load(memory + j);
            store(rows + i * width + j, own - in->pull[i] * known);
            store(memory + j, own + kept * known);
        }
    }
}

/* The parameters are the thresholds, then the coefficients. Threshold 0 has none before it. */
INLINE ptrdiff_t visit_place(const os_visits *model, int k, ptrdiff_t entry) {
    ptrdiff_t columns = model->x.columns;
    return entry < columns ? model->levels - 1 + entry : k - (k && entry == columns + GEE_BEFORE);
}

static void spread_products(const os_visits *model, int k, const double *products, ptrdiff_t width,
                            os_sums sums) {
    ptrdiff_t last = model->x.columns + GEE_RESIDUAL;
    ptrdiff_t side = os_padded(model->levels - 1 + model->x.columns);
    for (ptrdiff_t a = 0; a < last; a++) {
        ptrdiff_t p = visit_place(model, k, a);
        sums.gradient[p] += products[last * width + a];
        for (ptrdiff_t b = 0; b <= a; b++) {
            ptrdiff_t q = visit_place(model, k, b);
            sums.hessian[p > q ? p * side + q : q * side + p] -= products[a * width + b];
        }
    }
}

static void add_visit_scores(const os_visits *model, const visit_tile *in, int k,
                             const double *rows, ptrdiff_t width, const int32_t *unit,
                             double *scores) {
    ptrdiff_t columns = model->x.columns, side = os_padded(model->levels - 1 + columns);
    for (ptrdiff_t i = 0; i < in->count; i++) {
        const double *row = rows + i * width;
        double size = in->weight[i] * row[columns + GEE_RESIDUAL];
        for (ptrdiff_t j = 0; j < columns + GEE_RESIDUAL; j++)
            scores[unit[i] * side + visit_place(model, k, j)] += size * row[j];
    }
}

/* Rows [begin, end) are whole units. With no sums to fill, it only sets the rows' moments. */
static bool visit_terms(const os_visits *model, ptrdiff_t begin, ptrdiff_t end, os_sums sums) {
    ptrdiff_t width = os_padded(model->x.columns + GEE_EXTRA), steps = model->levels - 1;
    double *rows = calloc((TILE + 1 + steps + width) * width, sizeof *rows);
    if (!rows) return false;
    double *memory = rows + (TILE + 1) * width, *products = memory + steps * width;
    visit_tile in = {0};
    for (in.start = begin; in.start < end; in.start += TILE) {
        in.count = least(TILE, end - in.start);
        read_visits(model, &in);
        for (int k = 0; k < steps; k++) {
            whiten_threshold(model, k, &in);
            if (!sums.hessian && !sums.scores) {
                add_moments(model, &in, memory + k * width);
                continue;
            }
            whiten_visits(model, &in, width, memory + k * width, rows);
            if (sums.scores) {
                const int32_t *unit = sums.unit + (in.start - begin);
                add_visit_scores(model, &in, k, rows, width, unit, sums.scores);
                continue;
            }
            memset(products, 0, width * width * sizeof *products);
            gram_tile(products, width, in.weight, rows, width, model->x.columns + GEE_EXTRA,
                      in.count);
            spread_products(model, k, products, width, sums);
        }
    }
    free(rows);
    return true;
}
