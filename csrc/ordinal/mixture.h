/* A mixture over the rows of a table whose cells are independent within a cluster.
 *
 * Row i adds  log sum_r share_r prod_j P(y_ij | r).  Its Hessian is the mean, over the row's
 * memberships, of the Hessians given the cluster, plus the covariance of the scores given the
 * cluster (Louis, 1982). The first part needs only the expected counts; the second is made here. */
#pragma once
#include "../rows.h"
#include "../vecmath.h"

/* Sets the kind of each cell in some rows. */
INLINE void find_kinds(const os_mixture *model, ptrdiff_t start, ptrdiff_t count,
                       int32_t *restrict kinds) {
    const int32_t *grades = model->grades + start * model->columns, side = model->levels + 1;
    for (ptrdiff_t i = 0; i < count * model->columns; i += model->columns)
        for (ptrdiff_t j = 0; j < model->columns; j++)
            kinds[i + j] = model->group[j] * side + grades[i + j];
}

/* Sets a tile's memberships, as rows of model->width, and returns its log-likelihood. */
INLINE double find_memberships(const os_mixture *model, const int32_t *kinds, ptrdiff_t start,
                               ptrdiff_t count, double *member, double *by_cluster) {
    ptrdiff_t width = model->width, columns = model->columns;
    for (ptrdiff_t i = 0; i < count; i++, kinds += columns)
        for (ptrdiff_t r = 0; r < model->clusters; r += LANES) {
            vec sum[4] = {load(model->log_share + r)};
            ptrdiff_t j = 0;
            for (; j + 4 <= columns; j += 4) {
                UNROLL
                for (int k = 0; k < 4; k++)
                    sum[k] += load(model->logprob + r + kinds[j + k] * width);
            }
            for (; j < columns; j++) sum[0] += load(model->logprob + r + kinds[j] * width);
            store(member + i * width + r, (sum[0] + sum[1]) + (sum[2] + sum[3]));
        }
    for (ptrdiff_t r = 0; r < model->clusters; r++)
        for (ptrdiff_t i = 0; i < count; i++) by_cluster[r * TILE + i] = member[i * width + r];

    vec loglik = splat(0);
    for (ptrdiff_t i = 0; i < count; i += LANES) {
        vec peak = load(by_cluster + i), sum = splat(0);
        for (ptrdiff_t r = 1; r < model->clusters; r++)
            peak = vmax(peak, load(by_cluster + r * TILE + i));
        for (double *at = by_cluster + i; at < by_cluster + model->clusters * TILE; at += TILE) {
            store(at, vexp(load(at) - peak));
            sum += load(at);
        }
        for (double *at = by_cluster + i; at < by_cluster + model->clusters * TILE; at += TILE)
            store(at, load(at) / sum);
        vec weight = load_some(model->weight + start + i, count - i);
        loglik += keep(lane_numbers() < (double)(count - i), weight * (peak + vlog(sum)));
    }
    for (ptrdiff_t r = 0; r < model->clusters; r++)
        for (ptrdiff_t i = 0; i < count; i++) member[i * width + r] = by_cluster[r * TILE + i];
    return total(loglik);
}

/* Writes the row's score under each cluster that it may be in, less their mean; returns how many.
 * `chance` gets those clusters' memberships. */
INLINE ptrdiff_t centred_scores(const os_mixture *model, const int32_t *kinds, const double *member,
                                double *mean, double *scores, double *chance) {
    ptrdiff_t side = os_padded(model->size), count = 0;
    memset(mean, 0, side * sizeof *mean);
    for (ptrdiff_t r = 0; r < model->clusters; r++) {
        if (member[r] < 1e-14) continue;
        double *score = memset(scores + count * side, 0, side * sizeof *scores);
        score[model->share_place[r]] = 1;
        for (ptrdiff_t j = 0; j < model->columns; j++) {
            ptrdiff_t first = (kinds[j] * model->clusters + r) * model->entries;
            for (ptrdiff_t e = first; e < first + model->entries; e++)
                score[model->place[e]] += model->score[e];
        }
        add_row(mean, chance[count++] = member[r], score, model->size);
    }
    for (ptrdiff_t r = 0; r < count; r++) add_row(scores + r * side, -1, mean, model->size);
    return count;
}

/* Rows [begin, end) add `mass` times their expected counts to `counts`, which is laid out like
 * model->logprob, and likewise their memberships to `members`, from its first row on, and the
 * covariance of their scores to sums.hessian. Their gradient, less the shares' normalising term,
 * goes to sums.gradient as it is. All but `counts` may be NULL. */
static bool mixture_terms(const os_mixture *shared, ptrdiff_t begin, ptrdiff_t end, double mass,
                          double *counts, double *members, os_sums sums, double *loglik) {
    const os_mixture copy = *shared, *model = &copy; /* no store can alias a local */
    ptrdiff_t width = model->width, side = sums.hessian ? os_padded(model->size) : 0, held = 0;
    ptrdiff_t columns = model->columns, most = least(TILE, 1 + 16384 / columns);
    ptrdiff_t room = 2 * TILE * width + (TILE + 2) * side;
    double *member = calloc(room + most * columns / 2 + 1, sizeof *member), chance[TILE];
    if (!member) return false;
    double *by_cluster = member + TILE * width, *mean = by_cluster + TILE * width;
    double *scores = mean + side;
    *loglik = 0;
    for (ptrdiff_t start = begin; start < end; start += most) {
        ptrdiff_t count = least(most, end - start);
        int32_t *kinds = (int32_t *)(member + room);
        find_kinds(model, start, count, kinds);
        *loglik += find_memberships(model, kinds, start, count, member, by_cluster);
        for (ptrdiff_t i = 0; i < count; i++, kinds += columns) {
            const double *own = member + i * width, weight = model->weight[start + i];
            for (ptrdiff_t r = 0; r < model->clusters; r += LANES) {
                vec part = mass * weight * load(own + r);
                UNROLL
                for (ptrdiff_t j = 0; j < columns; j++) {
                    double *to = counts + r + kinds[j] * width;
                    store(to, load(to) + part);
                }
            }
            if (members) add_row(members + (start + i - begin) * width, mass, own, model->clusters);
            if (!sums.hessian) continue;
            ptrdiff_t fresh =
                centred_scores(model, kinds, own, mean, scores + held * side, chance + held);
            add_row(sums.gradient, weight, mean, model->size);
            for (ptrdiff_t r = 0; r < fresh && fresh > 1; r++) chance[held++] *= mass * weight;
            if (held + model->clusters > TILE || start + i == end - 1) {
                if (held) gram_tile(sums.hessian, side, chance, scores, side, model->size, held);
                held = 0;
            }
        }
    }
    free(member);
    return true;
}
