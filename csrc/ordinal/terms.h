/* The log-likelihood of ratings, and its derivatives, for one rater or several.
 *
 * Rater j puts row i in the level with  cut[k] < x_i'b_j + offset_i + e_ij <= cut[k + 1].  A row
 * with m ratings adds the log probability of every subset of min(m, order) of them; one rater is
 * the cumulative-link model. A tile of rows has its limits found once for each rater. Then each
 * subset of raters takes the tile's rows that have it, which a bit set per rater finds at once. */
#pragma once
#include "accumulate.h"

typedef struct {
    uint64_t word[TILE / 64];
} row_set;

INLINE row_set both(row_set a, row_set b) {
    for (int k = 0; k < TILE / 64; k++) a.word[k] &= b.word[k];
    return a;
}

INLINE bool is_empty(row_set set) {
    uint64_t found = 0;
    for (int k = 0; k < TILE / 64; k++) found |= set.word[k];
    return !found;
}

INLINE void include(row_set *set, ptrdiff_t row, bool member) {
    set->word[row / 64] |= (uint64_t)member << row % 64;
}

/* Lists the members, then repeats the last to fill a vector. */
INLINE int list_rows(row_set set, int *rows) {
    int count = 0;
    for (int k = 0; k < TILE / 64; k++)
        for (uint64_t word = set.word[k]; word; word &= word - 1)
            rows[count++] = 64 * k + __builtin_ctzll(word);
    for (int i = count; count && i < count + LANES; i++) rows[i] = rows[count - 1];
    return count;
}

INLINE vec gather(const double *values, const int *rows) {
    vec x;
    UNROLL
    for (int i = 0; i < LANES; i++) x[i] = values[rows[i]];
    return x;
}

/* One rater's view of a tile. Under the copula, rows with several ratings hold carried limits. */
typedef struct {
    row_set rated;
    double limit[2][TILE], slope[2][TILE], curve[2][TILE];
} margin;

typedef struct {
    const os_ordinal *model;
    os_sums sums;
    const law *t;
    margin *margins;
    double *gathered; /* room for a tile of the matrix */
    ptrdiff_t start, count;
    ptrdiff_t first_pair;        /* of the tile's group */
    row_set of_size[OS_MAX_DIM]; /* rows whose terms join 1, 2 and 3 ratings */
    double loglik;
} tile;

static void find_limits(tile *in) {
    const os_ordinal *model = in->model;
    ptrdiff_t columns = model->x.columns;
    double eta[TILE];
    int ratings[TILE] = {0};
    for (int j = 0; j < model->raters; j++) {
        if (j == 0 || model->separate) {
            dot_rows(row_of(model->x, in->start), columns, in->count,
                     model->point + block_of(model, j), eta);
            for (int i = 0; i < in->count && model->offset; i++)
                eta[i] += model->offset[in->start + i];
        }
        margin *m = &in->margins[j];
        const int32_t *cut = model->cut + j * model->x.rows + in->start;
        row_set rated = {{0}};
        for (int i = 0; i < in->count; i++) {
            bool has = cut[i] >= 0;
            include(&rated, i, has);
            ratings[i] += has;
            for (int side = 0; side < 2; side++)
                m->limit[side][i] = model->point[(has ? cut[i] : 0) + side] - eta[i];
        }
        m->rated = rated;
    }
    memset(in->of_size, 0, sizeof in->of_size);
    if (model->order == 1) memset(&in->of_size[0], 0xff, sizeof(row_set));
    for (int i = 0; i < in->count && model->order > 1; i++)
        if (ratings[i]) include(&in->of_size[least(ratings[i], model->order) - 1], i, true);
}

static void carry_limits(tile *in, margin *m) {
    row_set joint = m->rated;
    for (int k = 0; k < TILE / 64; k++) joint.word[k] &= ~in->of_size[0].word[k];
    int rows[TILE + LANES], count = list_rows(joint, rows);
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < count; i += LANES) {
            carried z = logistic_to_student(in->t, gather(m->limit[side], rows + i));
            for (int lane = 0; lane < least(LANES, count - i); lane++) {
                m->limit[side][rows[i + lane]] = z.value[lane];
                m->slope[side][rows[i + lane]] = z.slope[lane];
                m->curve[side][rows[i + lane]] = z.curve[lane];
            }
        }
}

INLINE void add_subset(tile *in, int dim, const int *raters, row_set rated) {
    const os_ordinal *model = in->model;
    row_set members = both(rated, in->of_size[dim - 1]);
    if (is_empty(members)) return;
    batch b;
    b.raters = raters;
    b.start = in->start;
    b.count = list_rows(members, b.rows);
    double rho[3];
    for (int j = 1; j < dim; j++)
        for (int i = 0; i < j; i++) {
            ptrdiff_t pair = in->first_pair + pair_count(raters[j]) + raters[i];
            b.pair_place[i + j - 1] = model->pair_place[pair];
            b.pairs[i + j - 1] = model->pairs + 3 * pair;
            rho[i + j - 1] = model->pairs[3 * pair];
        }
    shape s;
    if (dim > 1) share_shape(&s, in->t, dim, rho);

    bool logistic = dim > 1 && model->link == OS_LOGIT;
    vec loglik = splat(0);
    for (int i = 0; i < b.count; i += LANES) {
        carried limits[2 * OS_MAX_DIM];
        for (int slot = 0; slot < 2 * dim; slot++) {
            const margin *m = &in->margins[raters[slot / 2]];
            limits[slot].value = gather(m->limit[slot % 2], b.rows + i);
            if (!logistic) continue;
            limits[slot].slope = gather(m->slope[slot % 2], b.rows + i);
            limits[slot].curve = gather(m->curve[slot % 2], b.rows + i);
        }
        term value;
        if (dim == 1)
            interval_term(model->link, limits[0].value, limits[1].value, &value);
        else
            rectangle_term(in->t, &s, limits, logistic, b.count - i, &value);
        vec weight = model->weight ? gather(model->weight + in->start, b.rows + i) : splat(1);
        loglik += keep(lane_numbers() < (double)(b.count - i), weight * value.logprob);
        record(&b, i, dim, &value, weight, in->sums.outer);
    }
    in->loglik += total(loglik);
    if (in->sums.scores) add_scores(model, &b, dim, in->sums);
    if (in->sums.hessian) add_derivatives(model, &b, dim, in->sums, in->gathered);
}

static void add_tile(tile *in) {
    const os_ordinal *model = in->model;
    const margin *m = in->margins;
    find_limits(in);
    for (int j = 0; j < model->raters && model->order > 1 && model->link == OS_LOGIT; j++)
        carry_limits(in, &in->margins[j]);
    for (int i = 0; i < model->raters; i++) {
        add_subset(in, 1, (int[]){i}, m[i].rated);
        for (int j = i + 1; j < model->raters && model->order > 1; j++) {
            row_set pair = both(m[i].rated, m[j].rated);
            add_subset(in, 2, (int[]){i, j}, pair);
            if (is_empty(both(pair, in->of_size[2]))) continue;
            for (int k = j + 1; k < model->raters; k++)
                add_subset(in, 3, (int[]){i, j, k}, both(pair, m[k].rated));
        }
    }
}

/* Adds rows [begin, end) to the sums, and sets their log-likelihood. False if out of memory. */
static bool ordinal_terms(const os_ordinal *model, ptrdiff_t begin, ptrdiff_t end, os_sums sums,
                          double *loglik) {
    laws row;
    tile in = {.model = model,
               .sums = sums,
               .t = set_laws(&row, model->link == OS_LOGIT && model->order > 1 ? model->df : 0),
               .margins = malloc(model->raters * sizeof(margin)),
               .gathered = calloc(TILE * model->x.columns + OS_PAD, sizeof(double))};
    bool ready = in.margins && in.gathered;
    if (in.t->df) learn_guess(row.given);
    for (in.start = begin; in.start < end && ready; in.start += in.count) {
        in.count = least(TILE, end - in.start);
        ptrdiff_t group = model->group ? model->group[in.start] : 0;
        for (ptrdiff_t i = 1; i < in.count && model->group; i++)
            if (model->group[in.start + i] != group) in.count = i;
        in.first_pair = group * pair_count(model->raters);
        if (sums.unit) in.sums.unit = sums.unit + (in.start - begin);
        add_tile(&in);
    }
    free(in.margins);
    free(in.gathered);
    *loglik = in.loglik;
    return ready;
}
