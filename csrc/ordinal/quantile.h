/* The posterior of ordinal quantile regression, with its latent values integrated out.
 *
 * Y = k when cut_k-1 < x'b + sigma e <= cut_k. The natural parameters are b, all the cuts, sigma
 * and the shape. The sampler's coordinates are b, the logs of the free gaps, then log sigma and
 * the shape's logit where those are free. The data fix the error's spread beside the cuts, and
 * that spread moves with the shape, so the coordinates measure everything in units of it. */
#pragma once
#include "../probability/laplace.h"
#include "../rows.h"

INLINE ptrdiff_t natural_count(const os_quantile *model) {
    return model->x.rows + model->levels + 1;
}

/* Sets the natural parameters, and returns the log prior density of the coordinates. */
static double quantile_prior(const os_quantile *model, const double *point, double *natural) {
    ptrdiff_t columns = model->x.rows, last = model->size - 1;
    double *cuts = natural + columns, *sigma = cuts + model->levels - 1, *shape = sigma + 1;
    double prior = *shape = 0;
    if (model->upper > model->lower) {
        double logit = point[last--], log_share = -log1p(exp(-fabs(logit))) + fmin(logit, 0);
        *shape = model->lower + (model->upper - model->lower) * exp(log_share);
        prior += model->shape_prior[0] * log_share + model->shape_prior[1] * (log_share - logit);
    }
    laplace law;
    bool valid = set_laplace(&law, model->quantile, *shape);
    double spread = valid ? laplace_deviation(&law) : 1, unit = model->cut ? 1 : spread;
    *sigma = model->cut ? exp(point[last]) / spread : 1;
    if (model->cut) prior -= model->sigma_prior[0] * log(*sigma) + model->sigma_prior[1] / *sigma;

    prior += columns * log(unit);
    for (ptrdiff_t j = 0; j < columns; j++) natural[j] = unit * point[j];
    for (ptrdiff_t j = 0; j < columns; j++) {
        double z = 0;
        for (ptrdiff_t l = 0; l < columns; l++)
            z += model->prior_root[j * columns + l] * natural[l];
        prior -= z * z / 2;
    }
    const double *log_gaps = point + columns;
    cuts[0] = 0;
    if (model->cut) cuts[1] = model->cut;
    for (int k = model->cut ? 2 : 1; k < model->levels - 1; k++) {
        double log_gap = *log_gaps++ + log(unit);
        cuts[k] = cuts[k - 1] + exp(log_gap);
        prior -= log_gap * log_gap / (2 * model->gap_variance);
    }
    return valid ? prior : -INFINITY;
}

INLINE vec latent_centre(os_matrix x, const double *natural, ptrdiff_t i) {
    vec eta = splat(0);
    for (ptrdiff_t j = 0; j < x.rows; j++) eta += natural[j] * load(row_of(x, j) + i);
    return eta;
}

/* Of rows [begin, end), in whole vectors. Unless NULL, `each` gets every row's own, unweighted. */
static double quantile_loglik(const os_quantile *model, const double *natural, ptrdiff_t begin,
                              ptrdiff_t end, double *each) {
    const double *cuts = natural + model->x.rows, *sigma = cuts + model->levels - 1;
    double precision = 1 / *sigma;
    laplace law;
    if (!set_laplace(&law, model->quantile, sigma[1])) return -INFINITY;
    vec sum = splat(0);
    for (ptrdiff_t start = begin; start < end; start += TILE) {
        double eta[TILE], chance[TILE]; /* short passes, so that their latencies overlap */
        ptrdiff_t count = least(TILE, end - start);
        for (ptrdiff_t i = 0; i < count; i += LANES)
            store(eta + i, latent_centre(model->x, natural, start + i));
        for (ptrdiff_t i = 0; i < count; i += LANES) {
            int level = model->grade[start + i];
            split_cdf lower = {splat(0), splat(0)}, upper = {splat(1), splat(0)};
            if (level > 0) lower = laplace_cdf(&law, (cuts[level - 1] - load(eta + i)) * precision);
            if (level < model->levels - 1)
                upper = laplace_cdf(&law, (cuts[level] - load(eta + i)) * precision);
            store(chance + i, chance_between(lower, upper));
        }
        for (ptrdiff_t i = 0; i < count; i += LANES) {
            vec logprob = vlog(load(chance + i));
            sum += load(model->weight + start + i) * logprob;
            if (each) store(each + (start + i - begin), logprob);
        }
    }
    return total(sum);
}

/* Metropolis-Hastings with Crank-Nicolson proposals that leave a multivariate t unchanged.
 *
 * The state z is standardised, so that the point is centre + root z. A move proposes
 * sqrt(1 - s^2) z + s sqrt((df + z'z) / chi) e: a random walk for small s, and at s = 1 a fresh
 * draw. A row of `noise` is e, chi (on df + size degrees of freedom), s and log(uniform). The
 * state, like each row of `out`, is z, the log-likelihood and the log of posterior over t. */
static bool quantile_moves(const os_quantile *model, const double *centre, const double *root,
                           double df, os_matrix noise, const double *state, double *out) {
    ptrdiff_t size = model->size;
    double *point = malloc((size + natural_count(model)) * sizeof *point), *natural = point + size;
    if (!point) return false;
    for (ptrdiff_t move = 0; move < noise.rows; move++, state = out, out += size + 2) {
        const double *e = row_of(noise, move), chi = e[size], s = e[size + 1];
        double before = df, after = df;
        for (ptrdiff_t j = 0; j < size; j++) before += state[j] * state[j];
        double kept = sqrt(1 - s * s), fresh = s * sqrt(before / chi);
        for (ptrdiff_t j = 0; j < size; j++) {
            out[j] = kept * state[j] + fresh * e[j];
            after += out[j] * out[j];
            point[j] = centre[j];
            for (ptrdiff_t l = 0; l <= j; l++) point[j] += root[j * size + l] * out[l];
        }
        double prior = quantile_prior(model, point, natural);
        out[size] = quantile_loglik(model, natural, 0, model->x.columns, NULL);
        out[size + 1] = prior + out[size] + (df + size) / 2 * log(after);
        if (!(out[size + 1] - state[size + 1] > e[size + 2]))
            memcpy(out, state, (size + 2) * sizeof *out);
    }
    free(point);
    return true;
}

/* Adds the levels' probabilities under each draw, times its share, to `out`: levels by rows. */
static void quantile_chances(const os_quantile *model, os_matrix draws, const double *share,
                             double *out) {
    ptrdiff_t rows = model->x.columns;
    for (ptrdiff_t draw = 0; draw < draws.rows; draw++) {
        const double *natural = row_of(draws, draw), *cuts = natural + model->x.rows;
        double precision = 1 / cuts[model->levels - 1];
        laplace law;
        set_laplace(&law, model->quantile, cuts[model->levels]);
        for (ptrdiff_t i = 0; i < rows; i += LANES) {
            vec eta = latent_centre(model->x, natural, i);
            split_cdf lower = {splat(0), splat(0)};
            for (int k = 0; k < model->levels; k++) {
                split_cdf upper = {splat(1), splat(0)};
                if (k < model->levels - 1) upper = laplace_cdf(&law, (cuts[k] - eta) * precision);
                double *to = out + k * rows + i;
                store(to, load(to) + share[draw] * chance_between(lower, upper));
                lower = upper;
            }
        }
    }
}
