/* The log-likelihood of a parametric lifetime, and its derivatives.
 *
 * A row has up to three times: its own, an interval's upper end, and its entry. Each has its
 * z = eta + u(t). The row adds its ending's term, log u'(t) if its time is exact, and -log S at
 * entry. The coefficients move all three z's alike, so they need one X'WX; the clock's parameters
 * and Q are summed along the tile's rows. Sums hold the coefficients, the clock's, and then Q. */
#pragma once
#include "clocks.h"
#include "endings.h"

enum { OWN, UPPER, ENTRY, TIMES };

typedef struct {
    os_lifetime f;
    gamma_law g;
    int count, used[TIMES], times; /* rows in the tile; which of the times the data have */
    reading at[TIMES];
    /* Weighted derivatives by row; zero in the lanes past the last row. */
    by_row by_z[TIMES], by_zz[TIMES], by_zq[TIMES], by_z1z2, by_q, by_qq, exact;
    by_row *score; /* a row for each of the clock's parameters, and one for Q */
} spell_tile;

INLINE double dot(const double *a, const double *b, int count) {
    vec sum = splat(0);
    for (int i = 0; i < count; i += LANES) sum += load(a + i) * load(b + i);
    return total(sum);
}

/* Fills the tile's derivatives in its z's, and returns its log-likelihood. */
INLINE double weigh_endings(const os_spells *rows, ptrdiff_t start, const double *eta, os_link link,
                            spell_tile *in) {
    by_row how;
    for (int i = 0; i < in->count; i++) how[i] = rows->ending[start + i];
    vec loglik = splat(0);
    for (int i = 0; i < in->count; i += LANES) {
        ptrdiff_t left = in->count - i;
        vec shift = load_some(eta + i, left), kind = load_some(how + i, left);
        if (rows->offset) shift += load_some(rows->offset + start + i, left);
        vec weight = keep(lane_numbers() < (double)left,
                          rows->weight ? load_some(rows->weight + start + i, left) : splat(1));
        vmask exact = kind == (double)OS_EXACT, between = kind == (double)OS_INTERVAL;
        vec z = shift + load(in->at[OWN].value + i);
        ending end =
            point_ending(link, &in->g, z, exact | between, kind == (double)OS_LEFT_CENSORED);
        if (any(between)) {
            ending inside = interval_ending(link, &in->g, z, shift + load(in->at[UPPER].value + i));
            take_where(between, &inside, &end);
        }
        if (rows->entry) {
            vec late = keep(~is_nan(load_some(rows->entry + start + i, left)), splat(1));
            ending entry = point_ending(link, &in->g, shift + load(in->at[ENTRY].value + i),
                                        ~ALL_LANES, ~ALL_LANES);
            end.value -= late * entry.value;
            end.by_q -= late * entry.by_q;
            end.by_qq -= late * entry.by_qq;
            store(in->by_z[ENTRY] + i, -late * weight * entry.by_z[0]);
            store(in->by_zz[ENTRY] + i, -late * weight * entry.by_zz[0]);
            if (link == OS_GAMMA) store(in->by_zq[ENTRY] + i, -late * weight * entry.by_zq[0]);
        }
        loglik += weight * (end.value + keep(exact, load(in->at[OWN].log_rate + i)));
        for (int side = 0; side < 2; side++) {
            store(in->by_z[side] + i, weight * end.by_z[side]);
            store(in->by_zz[side] + i, weight * end.by_zz[side]);
            if (link == OS_GAMMA) store(in->by_zq[side] + i, weight * end.by_zq[side]);
        }
        store(in->by_z1z2 + i, weight * end.by_z1z2);
        store(in->by_q + i, weight * end.by_q);
        store(in->by_qq + i, weight * end.by_qq);
        store(in->exact + i, keep(exact, weight));
    }
    return total(loglik);
}

static double evaluate_tile(const os_spells *rows, const double *beta, ptrdiff_t start,
                            spell_tile *in) {
    const double *times[TIMES] = {rows->time, rows->upper, rows->entry};
    by_row eta, time;
    dot_rows(row_of(rows->x, start), rows->x.columns, in->count, beta, eta);
    for (int k = 0; k < in->times; k++) {
        const double *given = times[in->used[k]] + start;
        for (int i = 0; i < in->count && k; i++)
            time[i] = isfinite(given[i]) ? given[i] : rows->time[start + i];
        read_clock(in->f, k ? time : given, in->count, &in->at[in->used[k]]);
    }
    switch (in->f.link) {
    case OS_LOGIT: return weigh_endings(rows, start, eta, OS_LOGIT, in);
    case OS_PROBIT: return weigh_endings(rows, start, eta, OS_PROBIT, in);
    case OS_GAMMA: return weigh_endings(rows, start, eta, OS_GAMMA, in);
    default: return weigh_endings(rows, start, eta, OS_CLOGLOG, in);
    }
}

/* The rows' scores: in eta, in each of the clock's parameters, and in Q. */
static void find_scores(spell_tile *in, double *by_eta) {
    for (int i = 0; i < in->count; i += LANES) {
        store(by_eta + i,
              load(in->by_z[OWN] + i) + load(in->by_z[UPPER] + i) + load(in->by_z[ENTRY] + i));
        store(in->score[in->f.size] + i, load(in->by_q + i));
        for (ptrdiff_t j = 0; j < in->f.size; j++) {
            vec sum = load(in->exact + i) * load(in->at[OWN].rate_gradient[j] + i);
            for (int k = 0; k < in->times; k++)
                sum += load(in->by_z[in->used[k]] + i) * load(in->at[in->used[k]].gradient[j] + i);
            store(in->score[j] + i, sum);
        }
    }
}

/* Row j of the Hessian among the clock's parameters; `with_eta` gets its cross term by row. */
static void add_clock_row(const spell_tile *in, ptrdiff_t j, double *row, double *with_eta) {
    os_clock clock = in->f.clock;
    by_row along, pull;
    memset(with_eta, 0, sizeof(by_row));
    for (int k = 0; k < in->times; k++) {
        int t = in->used[k];
        const reading *at = &in->at[t];
        for (int i = 0; i < in->count; i += LANES) {
            vec own = load(at->gradient[j] + i), second = load(in->by_zz[t] + i) * own;
            if (t != ENTRY)
                second +=
                    load(in->by_z1z2 + i) * load(in->at[t == OWN ? UPPER : OWN].gradient[j] + i);
            store(with_eta + i, load(with_eta + i) + second);
            /* The clock's own curvature; a hazard's log u' has minus that of u. */
            vec first = load(in->by_z[t] + i) - (t == OWN ? load(in->exact + i) : splat(0));
            store(pull + i, first);
            store(along + i, clock == OS_PIECEWISE ? second - first * own : second);
        }
        for (ptrdiff_t l = 0; l <= j; l++) row[l] += dot(along, at->gradient[l], in->count);
        if (clock == OS_PIECEWISE) row[j] += dot(pull, at->gradient[j], in->count);
        if (clock == OS_GOMPERTZ && j == 1) row[j] += dot(pull, at->bend, in->count);
    }
    if (clock != OS_SPLINE || j == 0) return;
    by_row *rate = in->at[OWN].rate_gradient;
    for (int i = 0; i < in->count; i += LANES)
        store(along + i, load(in->exact + i) * load(rate[j] + i));
    for (ptrdiff_t l = 1; l <= j; l++) row[l] -= dot(along, rate[l], in->count);
}

static void add_spell_derivatives(const spell_tile *in, const double *x, ptrdiff_t columns,
                                  const double *by_eta, os_sums sums) {
    ptrdiff_t first = os_padded(columns), size = in->f.size, stride = os_padded(first + size + 1);
    by_row weight, ones;
    for (int i = 0; i < in->count; i += LANES) {
        store(ones + i, splat(1));
        store(weight + i, load(in->by_zz[OWN] + i) + load(in->by_zz[UPPER] + i) +
                              load(in->by_zz[ENTRY] + i) + 2 * load(in->by_z1z2 + i));
    }
    add_rows(sums.gradient, by_eta, x, columns, in->count);
    gram_tile(sums.hessian, stride, weight, x, columns, columns, in->count);
    for (ptrdiff_t j = 0; j < size; j++) {
        double *row = sums.hessian + (first + j) * stride;
        sums.gradient[first + j] += dot(in->score[j], ones, in->count);
        add_clock_row(in, j, row + first, weight);
        add_rows(row, weight, x, columns, in->count);
    }
    if (in->f.link != OS_GAMMA) return;
    double *row = sums.hessian + (first + size) * stride;
    sums.gradient[first + size] += dot(in->by_q, ones, in->count);
    row[first + size] += dot(in->by_qq, ones, in->count);
    for (int k = 0; k < in->times; k++) {
        const double *cross = in->by_zq[in->used[k]];
        add_rows(row, cross, x, columns, in->count);
        for (ptrdiff_t j = 0; j < size; j++)
            row[first + j] += dot(cross, in->at[in->used[k]].gradient[j], in->count);
    }
}

/* Adds rows [begin, end) to the sums, and sets their log-likelihood. False if out of memory. */
static bool lifetime_terms(const os_spells *rows, os_lifetime f, const double *beta,
                           ptrdiff_t begin, ptrdiff_t end, os_sums sums, double *loglik) {
    by_row *room = calloc((2 * TIMES + 1) * f.size + 1, sizeof *room);
    if (!room) return false;
    spell_tile in = {.f = f, .g = shape_of(f), .times = 1, .score = room + 2 * TIMES * f.size};
    if (rows->upper) in.used[in.times++] = UPPER;
    if (rows->entry) in.used[in.times++] = ENTRY;
    for (int t = 0; t < TIMES; t++) prepare_reading(f, room + 2 * t * f.size, &in.at[t]);

    ptrdiff_t columns = rows->x.columns, first = os_padded(columns);
    *loglik = 0;
    for (ptrdiff_t start = begin; start < end; start += TILE) {
        by_row by_eta;
        in.count = (int)least(TILE, end - start);
        *loglik += evaluate_tile(rows, beta, start, &in);
        find_scores(&in, by_eta);
        if (sums.hessian) add_spell_derivatives(&in, row_of(rows->x, start), columns, by_eta, sums);
        for (int i = 0; i < in.count && sums.scores; i++) {
            double *score =
                sums.scores + sums.unit[start - begin + i] * os_padded(first + f.size + 1);
            add_row(score, by_eta[i], row_of(rows->x, start + i), columns);
            for (ptrdiff_t j = 0; j <= f.size; j++) score[first + j] += in.score[j][i];
        }
    }
    free(room);
    return true;
}
