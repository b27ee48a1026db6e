/* The log-likelihood of one rating under each family, and its derivatives.
 *
 * Step k lies between levels k and k + 1, and has  u_k = threshold_k + w'n_k - x'b - offset.
 *     cumulative   P(Y <= k) = F(u_k / exp(z'g)), or under a trend F(u_k - step_k z'g)
 *     sequential   P(Y = k | Y >= k) = F(u_k)
 *     adjacent     log(P(Y = k) / P(Y = k + 1)) = u_k
 *     stereotype   the same with u_k = threshold_k - gap_k x'b: its one nominal column is -x'b */
#pragma once
#include "../probability/derivatives.h"
#include "slots.h"

typedef struct {
    slot_rows rows;
    const os_steps *model;
    slot location, third;
    double *ones;               /* the thresholds' own column; the nominal ones follow it */
    double *by_step;            /* room for three columns for each level */
    uintptr_t ahead, row_bytes; /* where the next tile's covariates are */
    int lowest, highest;
    _Alignas(vec) double weight[TILE], grade[TILE], eta[TILE];
    vec loglik;
} step_tile;

INLINE slot step_slot(const step_tile *in, int k) {
    return (slot){in->ones, 1 + in->model->nominal, k, in->model->levels - 1};
}

/* Reading by column defeats the hardware's own prefetch. An address past the end is harmless. */
INLINE void fetch_ahead(const step_tile *in, ptrdiff_t i) {
    for (uintptr_t at = i * in->row_bytes; at < (i + LANES) * in->row_bytes; at += 64)
        __builtin_prefetch((const void *)(in->ahead + at), 0, 2);
}

/* The tile's rows share a level, so only its two thresholds take part. */
static void add_cumulative(step_tile *in) {
    enum { LOWER, UPPER, THIRD, LOCATION, SLOTS };
    const os_steps *model = in->model;
    int level = in->lowest;
    bool has[2] = {level > 0, level < model->levels - 1};
    bool scaled = in->third.count && !model->steps;
    slot slots[SLOTS] = {step_slot(in, level - 1), step_slot(in, level), in->third, in->location};
    for (int side = 0; side < 2; side++) slots[side].count *= has[side];

    _Alignas(vec) double first[SLOTS][TILE], second[SLOTS][SLOTS][TILE];
    for (ptrdiff_t i = 0; i < in->rows.filled; i += LANES) {
        fetch_ahead(in, i);
        vec zeta = predictor(in->third, model->point, i), weight = load(in->weight + i);
        vec shrink = scaled ? vexp(-zeta) : splat(1), limit[2];
        vec turn[SLOTS][2] = {{shrink, splat(0)}, {splat(0), shrink}, {{0}}, {-shrink, -shrink}};
        for (int side = 0; side < 2; side++) {
            limit[side] = splat(side ? INFINITY : -INFINITY);
            if (!has[side]) continue;
            double step = model->steps ? model->steps[level - 1 + side] : 0;
            limit[side] = (predictor(slots[side], model->point, i) - load(in->eta + i)) * shrink;
            limit[side] -= step * zeta;
            turn[THIRD][side] = scaled ? -limit[side] : splat(-step);
        }
        term t;
        interval_term(model->link, limit[0], limit[1], &t);
        in->loglik += weight * pick(limit[0] < limit[1], t.logprob, splat(-INFINITY));

        vec slope[SLOTS];
        UNROLL
        for (int a = 0; a < SLOTS; a++) {
            slope[a] = turn[a][0] * t.gradient[0] + turn[a][1] * t.gradient[1];
            store(first[a] + i, weight * slope[a]);
            vec lower = turn[a][0] * t.hessian[0][0] + turn[a][1] * t.hessian[1][0];
            vec upper = turn[a][0] * t.hessian[1][0] + turn[a][1] * t.hessian[1][1];
            UNROLL
            for (int c = 0; c <= a; c++) {
                vec curve = lower * turn[c][0] + upper * turn[c][1];
                if (scaled && (a == THIRD || c == THIRD)) curve -= slope[a == THIRD ? c : a];
                if (in->rows.sums.outer) curve = -slope[a] * slope[c];
                store(second[a][c] + i, weight * curve);
            }
        }
    }
    for (int a = 0; a < SLOTS; a++) {
        add_first(&in->rows, slots[a], first[a], in->ones);
        for (int c = 0; c <= a && slots[a].count; c++)
            add_second(&in->rows, slots[c], slots[a], second[a][c]);
    }
}

/* A binary term for each step that a row reaches. */
static void add_sequential(step_tile *in) {
    const os_steps *model = in->model;
    _Alignas(vec) double first[TILE], second[TILE], cross[TILE], shift[TILE] = {0},
                                                                 curve[TILE] = {0};
    for (int k = 0; k <= least(in->highest, model->levels - 2); k++) {
        slot step = step_slot(in, k);
        for (ptrdiff_t i = 0; i < in->rows.filled; i += LANES) {
            if (!k) fetch_ahead(in, i);
            vec u = clamp(predictor(step, model->point, i) - load(in->eta + i), FAR_LIMIT);
            vec grade = load(in->grade + i),
                weight = keep(grade >= (double)k, load(in->weight + i));
            vmask passes = grade > (double)k;
            link_value at = link_at(model->link, NULL, pick(passes, -u, u), passes);
            vec ratio = at.pdf / at.cdf, slope = weight * pick(passes, -ratio, ratio);
            vec bend = weight * ratio * (at.slope - ratio);
            in->loglik += weight * (at.exponent + vlog(at.cdf));
            store(first + i, slope);
            store(second + i, bend);
            store(cross + i, -bend);
            store(shift + i, load(shift + i) - slope);
            store(curve + i, load(curve + i) + bend);
        }
        add_first(&in->rows, step, first, in->ones);
        add_second(&in->rows, step, step, second);
        add_second(&in->rows, step, in->location, cross);
    }
    add_first(&in->rows, in->location, shift, in->ones);
    add_second(&in->rows, in->location, in->location, curve);
}

INLINE double gap_at(const os_steps *model, int k) {
    return model->family == OS_STEREOTYPE ? model->point[model->levels - 1 + k] : 1;
}

/* Sets each level's probability, by log-sum-exp, and adds the rows' own to the log-likelihood. */
INLINE void adjacent_chances(step_tile *in, ptrdiff_t i, double *chance) {
    const os_steps *model = in->model;
    vec shift = model->family == OS_ADJACENT ? load(in->eta + i) : splat(0);
    vec odds = splat(0), peak = odds, own = odds, sum = odds;
    store(chance, odds);
    for (int k = 1; k < model->levels; k++) {
        odds += shift - predictor(step_slot(in, k - 1), model->point, i);
        store(chance + k * TILE, odds);
        peak = vmax(peak, odds);
        own = pick(load(in->grade + i) == (double)k, odds, own);
    }
    for (int k = 0; k < model->levels; k++) {
        store(chance + k * TILE, vexp(load(chance + k * TILE) - peak));
        sum += load(chance + k * TILE);
    }
    in->loglik += load(in->weight + i) * (own - peak - vlog(sum));
    vec inverse = 1 / sum;
    for (int k = 0; k < model->levels; k++)
        store(chance + k * TILE, load(chance + k * TILE) * inverse);
}

/* The derivative in u_k is [Y <= k] - P(Y <= k), and for k <= l the second is -P(Y <= k) P(Y > l).
 * Each tail is summed on its own, so that neither is a difference from 1. */
static void add_adjacent(step_tile *in) {
    const os_steps *model = in->model;
    int steps = model->levels - 1;
    double *below = in->by_step, *above = below + model->levels * TILE;
    double *cross = above + model->levels * TILE;
    _Alignas(vec) double first[TILE], second[TILE], shift[TILE] = {0}, curve[TILE];
    for (ptrdiff_t i = 0; i < in->rows.filled; i += LANES) {
        fetch_ahead(in, i);
        adjacent_chances(in, i, below + i);
        vec tail = splat(0), later = tail, earlier = tail, bend = tail;
        for (int k = steps - 1; k >= 0; k--) {
            tail += load(below + (k + 1) * TILE + i) * load(in->weight + i);
            store(above + k * TILE + i, tail); /* weighted */
            later += gap_at(model, k) * tail;
            store(cross + k * TILE + i, later);
        }
        tail = splat(0);
        for (int k = 0; k < steps; k++) {
            ptrdiff_t at = k * TILE + i;
            store(below + at, tail += load(below + at));
            store(cross + at, tail * load(cross + at) + earlier * load(above + at));
            earlier += gap_at(model, k) * tail;
            bend -= gap_at(model, k) * load(cross + at);
        }
        store(curve + i, bend);
    }
    for (int k = 0; k < steps; k++) {
        slot step = step_slot(in, k);
        for (ptrdiff_t i = 0; i < in->rows.filled; i += LANES) {
            vec slope = pick(load(in->grade + i) <= (double)k, load(above + k * TILE + i),
                             -load(below + k * TILE + i) * load(in->weight + i));
            store(first + i, slope);
            store(second + i, -slope);
            store(shift + i, load(shift + i) - gap_at(model, k) * slope);
        }
        add_first(&in->rows, step, first, in->ones);
        add_second(&in->rows, step, in->location, cross + k * TILE);
        if (model->family == OS_STEREOTYPE) /* u_k has a second derivative in gap_k and b */
            add_second(&in->rows, (slot){in->ones, 1, steps + k, 1}, in->location, second);
        for (int l = k; l < steps && in->rows.sums.hessian; l++) {
            for (ptrdiff_t i = 0; i < in->rows.filled; i += LANES)
                store(second + i, -load(below + k * TILE + i) * load(above + l * TILE + i));
            add_second(&in->rows, step, step_slot(in, l), second);
        }
    }
    add_first(&in->rows, in->location, shift, in->ones);
    add_second(&in->rows, in->location, in->location, curve);
}

static void read_step_tile(step_tile *in, ptrdiff_t start, ptrdiff_t most) {
    const os_steps *model = in->model;
    const int32_t *grade = model->grade + start;
    slot_rows *rows = &in->rows;
    in->lowest = in->highest = grade[0];
    ptrdiff_t count = 0;
    for (; count < most && (model->family != OS_CUMULATIVE || grade[count] == grade[0]); count++)
        if (grade[count] > in->highest) in->highest = grade[count];
    rows->count = count;
    rows->filled = (count + LANES - 1) / LANES * LANES;
    for (ptrdiff_t i = 0; i < rows->filled; i++) {
        in->grade[i] = grade[least(i, count - 1)];
        in->weight[i] = i >= count ? 0 : model->weight ? model->weight[start + i] : 1;
    }

    bool derived = model->family == OS_STEREOTYPE;
    for (ptrdiff_t j = derived; j < model->nominal + model->location + model->third; j++) {
        const os_column *from = model->columns + (j - derived);
        if (j == model->nominal) {
            in->row_bytes = from->stride;
            in->ahead = (uintptr_t)from->data + (start + count) * in->row_bytes;
        }
        fill_column((const double *)(from->data + start * from->stride),
                    from->stride / (ptrdiff_t)sizeof(double), rows, in->ones + (1 + j) * TILE);
    }
    if (model->offset) fill_column(model->offset + start, 1, rows, in->eta);
    for (ptrdiff_t i = 0; i < rows->filled; i += LANES) {
        vec eta = predictor(in->location, model->point, i);
        store(in->eta + i, model->offset ? eta + load(in->eta + i) : eta);
        if (derived) store(in->ones + TILE + i, -eta);
    }
}

/* Adds rows [begin, end) to the sums, and sets their log-likelihood. False if out of memory. */
static bool step_terms(const os_steps *model, ptrdiff_t begin, ptrdiff_t end, os_sums sums,
                       double *loglik) {
    ptrdiff_t own = 1 + model->nominal, width = own + model->location + model->third;
    ptrdiff_t place = own * (model->levels - 1);
    double *room = aligned_alloc(64, (width + 3 * model->levels) * TILE * sizeof *room);
    if (!room) return false;
    step_tile in = {
        .rows = {sums, os_padded(place + model->location + model->third), 0, 0},
        .model = model,
        .location = {room + own * TILE, model->location, place, 1},
        .third = {room + (own + model->location) * TILE, model->third, place + model->location, 1},
        .ones = room,
        .by_step = room + width * TILE};
    for (int i = 0; i < TILE; i++) in.ones[i] = 1;
    *loglik = 0;
    for (ptrdiff_t start = begin; start < end; start += in.rows.count) {
        read_step_tile(&in, start, least(TILE, end - start));
        if (sums.unit) in.rows.sums.unit = sums.unit + (start - begin);
        in.loglik = splat(0);
        switch (model->family) {
        case OS_CUMULATIVE: add_cumulative(&in); break;
        case OS_SEQUENTIAL: add_sequential(&in); break;
        default: add_adjacent(&in);
        }
        *loglik += total(in.loglik);
    }
    free(room);
    return true;
}
