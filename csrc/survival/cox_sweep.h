/* Cox's partial likelihood, from the risk sets' side.
 *
 * With risk r_i = w_i exp(eta_i), and S0, S1 the sums of r and of r x over a step's risk set,
 *     loglik = sum over events of w eta - sum over steps of W log S0     (W: the events' weight),
 *     information = X' diag(exposure) X - sum over steps of W mean mean',    mean = S1 / S0.
 * This file finds the risks, then sweeps back in time to get the log-likelihood, the baseline's
 * jumps W / S0 and the means' products; cox_exposure.h has the rest. Under Efron's rule the l-th
 * tied event has the mean  mean + c_l gap,  where gap = (E0 mean - E1) / S0 from the events' own
 * sums E0 and E1, so a step still adds only two products.
 *
 * All functions take a range of steps. A `change` or `carry` is [S0, S1...]: what the range adds
 * to the running sums of its last stratum, or what it starts from. */
#pragma once
#include "efron.h"
#include "risk_tree.h"

#define LARGEST_ETA 300  /* products of a risk and a hazard stay in range */
#define LARGEST_FALL 1e7 /* of S0 within a sweep; each factor of 10 costs a digit */
#define LIKE 1.01        /* while a risk set grows by less than this, its mean hardly moves */

INLINE ptrdiff_t last_stratum_start(const os_cox *c, ptrdiff_t begin, ptrdiff_t end) {
    ptrdiff_t start = bound_after(c, end - 1)[-1];
    return start > begin ? start : begin;
}

/* Returns the events' sum of w eta, or NaN if the risks need a tree. `change` may be NULL. */
static double cox_risks(const os_cox *c, const double *beta, ptrdiff_t begin, ptrdiff_t end,
                        double *change) {
    ptrdiff_t carried_from = first_row(c, last_stratum_start(c, begin, end)),
              stop = first_row(c, end);
    vec sum = splat(0), largest = splat(0);
    for (ptrdiff_t start = first_row(c, begin); start < stop; start += TILE) {
        ptrdiff_t count = least(TILE, stop - start);
        double linear[TILE], event[TILE];
        dot_rows(row_of(c->x, start), c->x.columns, count, beta, linear);
        for (ptrdiff_t i = 0; i < count; i++) event[i] = c->key[start + i] & 1;
        for (ptrdiff_t i = 0; i < count; i += LANES) {
            ptrdiff_t left = count - i;
            vec eta = load_some(linear + i, left);
            if (c->offset) eta += load_some(c->offset + start + i, left);
            vec weight = c->weight ? load_some(c->weight + start + i, left) : splat(1);
            sum += keep(lane_numbers() < (double)left, load_some(event + i, left) * weight * eta);
            largest = vmax(largest, vabs(eta));
            store_some(c->risk + start + i, c->tree ? eta + vlog(weight) : weight * vexp(eta),
                       left);
        }
        ptrdiff_t from = start > carried_from ? start : carried_from;
        if (change && from < start + count)
            change[0] += add_rows(change + 1, c->risk + from, row_of(c->x, from), c->x.columns,
                                  start + count - from);
    }
    return !c->tree && any(largest > LARGEST_ETA) ? NAN : total(sum);
}

/* Takes the rows leavers[from .. to) out of `sum`, and returns their risk. */
INLINE double remove_leavers(const os_cox *c, ptrdiff_t from, ptrdiff_t to, double *sum) {
    ptrdiff_t columns = c->x.columns, all = c->leaves[c->steps];
    double risk = 0;
    for (ptrdiff_t i = from; i < to; i++) {
        if (i + 12 < all) {
            __builtin_prefetch(c->risk + c->leavers[i + 12]);
            for (ptrdiff_t j = 0; j < columns; j += 8)
                __builtin_prefetch(row_of(c->x, c->leavers[i + 12]) + j);
        }
        ptrdiff_t row = c->leavers[i];
        risk += c->risk[row];
        add_row(sum, -c->risk[row], row_of(c->x, row), columns);
    }
    return risk;
}

/* Completes `change`, once every range has its risks. */
static void cox_departures(const os_cox *c, ptrdiff_t begin, ptrdiff_t end, double *change) {
    change[0] -=
        remove_leavers(c, c->leaves[last_stratum_start(c, begin, end)], c->leaves[end], change + 1);
}

/* Steps wait here, so that their logarithms and products are taken a tile at a time. */
typedef struct {
    double *rows;
    double weight[TILE], at_risk[TILE];
    bool is_like_last[TILE];
    ptrdiff_t count;
} pending;

/* Replaces each run of like means with their average, and returns how many rows that leaves. */
static ptrdiff_t pool(pending *queue, ptrdiff_t columns) {
    ptrdiff_t last = 0;
    for (ptrdiff_t i = 1; i < queue->count; i++) {
        last += !queue->is_like_last[i];
        double *to = queue->rows + last * os_padded(columns), weight = queue->weight[i];
        const double *mean = queue->rows + i * os_padded(columns);
        queue->weight[last] = queue->is_like_last[i] ? queue->weight[last] + weight : weight;
        double share = queue->is_like_last[i] ? weight / queue->weight[last] : 1;
        for (ptrdiff_t j = 0; j < columns; j += LANES)
            store(to + j, (1 - share) * load(to + j) + share * load(mean + j));
    }
    return least(last + 1, queue->count);
}

static void flush(const os_cox *c, pending *queue, double *loglik, double *outer) {
    ptrdiff_t columns = c->x.columns;
    vec sum = splat(0);
    for (ptrdiff_t i = 0; i < queue->count; i += LANES) {
        ptrdiff_t left = queue->count - i;
        sum += keep(lane_numbers() < (double)left,
                    load_some(queue->weight + i, left) * vlog(load_some(queue->at_risk + i, left)));
    }
    *loglik -= total(sum);
    if (outer)
        gram_tile(outer, os_padded(columns), queue->weight, queue->rows, os_padded(columns),
                  columns, c->is_rough ? pool(queue, columns) : queue->count);
    queue->count = 0;
}

INLINE double *enqueue(pending *queue, ptrdiff_t columns, double weight, double at_risk,
                       bool is_like_last) {
    queue->is_like_last[queue->count] = is_like_last;
    queue->weight[queue->count] = weight;
    queue->at_risk[queue->count] = at_risk;
    return queue->rows + queue->count++ * os_padded(columns);
}

INLINE double sum_or_count(const double *values, ptrdiff_t from, ptrdiff_t to) {
    if (!values) return (double)(to - from);
    double sum = 0;
    for (ptrdiff_t i = from; i < to; i++) sum += values[i];
    return sum;
}

/* Sets `sum` to the sum of risk * x over the rows [from, to), and returns that of the risks. */
INLINE double sum_events(const os_cox *c, ptrdiff_t from, ptrdiff_t to, double *sum) {
    ptrdiff_t columns = c->x.columns;
    for (ptrdiff_t j = 0; j < columns; j += LANES) store(sum + j, splat(0));
    if (!c->tree) return add_rows(sum, c->risk + from, row_of(c->x, from), columns, to - from);
    double risks = 0;
    for (ptrdiff_t row = from; row < to; row++) {
        double risk = own_risk(c, row);
        risks += add_rows(sum, &risk, row_of(c->x, row), columns, 1);
    }
    return risks;
}

/* `c` is a local copy of `shared`, which no store can alias, and whose constants prune the loop. */
INLINE void sweep_steps(const os_cox *shared, const os_cox *c, ptrdiff_t begin, ptrdiff_t end,
                        const double *carry, double *scratch, double *loglik, double *outer,
                        const os_cox_means *means) {
    ptrdiff_t columns = c->x.columns, stride = os_padded(columns);
    double s0 = carry[0], like_until = 0, *s1 = scratch, *e1 = scratch + stride;
    pending queue = {.rows = scratch + 2 * stride};
    const int32_t *next_stratum = bound_after(c, begin - 1);
    memcpy(s1, carry + 1, columns * sizeof *s1);

    for (ptrdiff_t k = begin, stop = first_row(c, begin); k < end; k++) {
        ptrdiff_t first = stop, events = os_row_with(c, first, 2 * k + 1);
        stop = os_row_with(c, events, 2 * k + 2);
        double weight = sum_or_count(c->weight, events, stop) * (c->emphasis ? c->emphasis[k] : 1);
        ptrdiff_t tied = c->tied ? c->tied[k] : -1;
        double ties = tied >= 0 ? sum_or_count(c->count, events, stop) : 1;
        double e0 = ties > 1 ? sum_events(c, events, stop, e1) : 0;
        if (c->tree) {
            const double *leaf = c->tree + (c->steps + k) * os_node_size(columns);
            *loglik -= weight * leaf[0];
            s0 = leaf[1];
            set_row(s1, 1, leaf + 2, columns);
        } else {
            for (; *next_stratum == k; next_stratum++) {
                s0 = like_until = 0;
                memset(s1, 0, stride * sizeof *s1);
            }
            if (c->leaves) s0 -= remove_leavers(c, c->leaves[k], c->leaves[k + 1], s1);
            s0 += e0 + add_rows(s1, c->risk + first, row_of(c->x, first), columns,
                                (ties > 1 ? events : stop) - first);
            if (ties > 1) add_row(s1, 1, e1, columns);
        }

        if (queue.count + 2 > TILE) flush(shared, &queue, loglik, outer);
        double unit = c->lingering && c->tree ? exp(-c->shift[k]) : 1;
        double at_risk = c->lingering ? s0 + unit * c->lingering[k - begin] : s0;
        bool may_pool = columns && c->is_rough && !(ties > 1) && !c->leaves && !c->tree;
        bool is_like = may_pool && at_risk < like_until;
        like_until = !may_pool ? 0 : is_like ? like_until : LIKE * at_risk;
        double inverse = 1 / at_risk, *mean = enqueue(&queue, columns, weight, at_risk, is_like);
        set_row(mean, inverse, s1, columns);
        if (c->lingering)
            add_row(mean, unit * inverse, c->lingering_x + (k - begin) * columns, columns);
        if (means)
            memcpy(means->mean + k * means->width, mean + means->first,
                   means->width * sizeof *mean);
        if (c->at_risk) c->at_risk[k - begin] = at_risk;
        c->hazard[k] = weight * inverse;
        if (!(ties > 1)) continue;

        double share = fmin(1, e0 * inverse), each = weight / ties;
        efron_sums sums = efron(ties, share);
        double *gap =
            enqueue(&queue, columns, each * (sums.tilt2 - sums.tilt * sums.tilt / ties), 1, false);
        set_row(gap, share, mean, columns);
        add_row(gap, -inverse, e1, columns);
        add_row(mean, sums.tilt / ties, gap, columns);
        *loglik -= each * sums.log_left;
        c->relief[tied] = each * inverse * sums.tilt;
        c->hazard[k] += share * c->relief[tied];
        if (!means) continue;
        double *tilt = means->tilt + 4 * tied;
        memcpy(means->gap + tied * means->width, gap + means->first, means->width * sizeof *gap);
        tilt[0] = sums.tilt / ties;
        tilt[1] = each * inverse * sums.tilt2;
        tilt[2] = c->relief[tied] + share * tilt[1];
        tilt[3] = share * tilt[2];
    }
    flush(shared, &queue, loglik, outer);
}

/* `scratch` is os_sweep_scratch(columns) zeros. Either of `outer` and `means` may be NULL. */
static void cox_sweep(const os_cox *shared, ptrdiff_t begin, ptrdiff_t end, const double *carry,
                      double *scratch, double *loglik, double *outer, const os_cox_means *means) {
    os_cox copy = *shared;
    if (!outer && !means && !copy.tree) copy.x.columns = 0; /* S0 alone is needed */
    if (copy.x.columns || means || copy.tree || copy.leaves || copy.lingering || copy.emphasis)
        sweep_steps(shared, &copy, begin, end, carry, scratch, loglik, outer, means);
    else /* the same, compiled for the case that a lasso's descent repeats */
        sweep_steps(shared, &copy, begin, end, carry, scratch, loglik, outer, NULL);
}

/* Did the running sums keep their digits as rows left? They did if verdict[0] exceeds the peak of
 * S0 so far in the stratum that this range is handed; verdict[1] is the peak in its last stratum.
 * The same bound protects the differences of cumulative hazards in cox_exposure.h. */
static void judge_digits(const os_cox *c, ptrdiff_t begin, ptrdiff_t end, double verdict[2]) {
    const int32_t *next_stratum = bound_after(c, begin - 1);
    double bearable = INFINITY, peak = 0;
    for (ptrdiff_t k = begin, handed_until = *next_stratum; k < end; k++) {
        for (; *next_stratum == k; next_stratum++) peak = 0;
        double at_risk = c->at_risk[k - begin], most = at_risk * LARGEST_FALL;
        if (at_risk > peak) peak = at_risk;
        if (k < handed_until && most < bearable) bearable = most;
        if (!(most > peak)) bearable = 0;
    }
    verdict[0] = bearable;
    verdict[1] = peak;
}
