/* The gradient and Hessian of a rectangle's log probability, in its limits and correlations.
 *
 * Each derivative of P is a signed sum of lower-dimensional pieces (Plackett, 1954):
 *     face   f(z_i) P(rest | z_i)                 dP / dz_i
 *     edge   f(z_i, z_j) P(third | z_i, z_j)      d2P / dz_i dz_j
 *     ridge  the same with v in place of v + 2    dP / dr_ij (for the normal, the edge itself)
 *     vertex f(z_i, z_j, z_k), likewise tempered  d2P / dr_ij dz_k
 * Each piece is divided by P while still a logarithm, so the tails need no care of their own.
 *
 * Slot 2i is variable i's lower limit and 2i + 1 its upper; then come the correlations
 * (0, 1), (0, 2), (1, 2). Only hessian[a][b] with a >= b is set. */
#pragma once
#include "rectangle.h"

typedef struct {
    vec logprob;
    vec gradient[OS_MAX_SLOTS];
    vec hessian[OS_MAX_SLOTS][OS_MAX_SLOTS];
} term;

INLINE int pair_count(int dim) { return dim * (dim - 1) / 2; }
INLINE int slot_count(int dim) { return 2 * dim + pair_count(dim); }
INLINE int pair_slot(int dim, int i, int j) { return 2 * dim + i + j - 1; }
INLINE double sign_of(int side) { return side ? 1 : -1; }

/* A box's limits with zero in place of the infinite ones, whose pieces all vanish. */
typedef struct {
    vec z[OS_MAX_DIM][2];
    vec log_unit[OS_MAX_DIM][2]; /* 0, or minus infinity where the limit is infinite */
} finite_limits;

INLINE void add_faces(const law *t, const shape *s, const box *b, const finite_limits *at, int dim,
                      term *out) {
    vmask tail = out->logprob < log(CORNERS_CANCEL_BELOW);
    for (int slot = 0; slot < 2 * dim; slot++) {
        vec z = at->z[slot / 2][slot % 2], log_unit = at->log_unit[slot / 2][slot % 2];
        vec face = log_face(t, s, b, slot / 2, z, tail & (log_unit == 0));
        out->gradient[slot] = sign_of(slot % 2) * vexp(face + log_unit - out->logprob);
        out->hessian[slot][slot] = -(1 + t->inv_df) * z * out->gradient[slot];
    }
}

/* Everything that lies along the four edges where variables i < j are at their limits. */
INLINE void add_edges(const law *t, const shape *s, const box *b, const finite_limits *at, int dim,
                      int i, int j, term *out) {
    int k = 3 - i - j, own = pair_slot(dim, i, j);
    const correlation *c = &s->pair[k];
    vec precision = c->inv_root * c->inv_root;
    for (int corner = 0; corner < 4; corner++) {
        int side_i = corner / 2, side_j = corner % 2, slot_i = 2 * i + side_i,
            slot_j = 2 * j + side_j;
        vec x = at->z[i][side_i], y = at->z[j][side_j];
        vec log_unit = at->log_unit[i][side_i] + at->log_unit[j][side_j] - out->logprob;
        vec unit = sign_of(side_i) * sign_of(side_j) * (0.5 / PI) * c->inv_root;
        vec gap = residual(y, x, c->rho);
        vec pull_i = residual(x, y, c->rho) * precision, pull_j = gap * precision;
        vec form = x * x + gap * pull_j, inflation = 1 + form * t->inv_df;
        vec log_ridge = log_kernel(t, form, 0) + log_unit, ridge, edge;

        if (dim == 2) {
            ridge = unit * vexp(log_ridge);
            edge = ridge / inflation;
        } else {
            /* The third variable regressed on the other two. */
            const correlation *ik = &s->pair[j], *jk = &s->pair[i];
            vec beta_i = residual(ik->rho, jk->rho, c->rho) * precision;
            vec beta_j = residual(jk->rho, ik->rho, c->rho) * precision;
            vec mean = beta_i * x + beta_j * y, inv_spread = ik->inv_root * s->partial[i].inv_root;
            vec scale = inv_spread / vsqrt(inflation);
            vec lower = (b->limit[k][0] - mean) * scale, upper = (b->limit[k][1] - mean) * scale;
            vec width = b->width[k] * scale;
            edge = ridge = unit * vexp(log_ridge + law_logprob(t, lower, upper, width));
            if (t->df) {
                double more = sqrt(1 + 2 * t->inv_df);
                vec inside = law_logprob(t + 2, lower * more, upper * more, width * more);
                edge = unit * vexp(log_ridge + inside) / inflation;
            }
            for (int side = 0; side < 2; side++) {
                vec miss = (at->z[k][side] - mean) * inv_spread, pull_k = miss * inv_spread;
                vec log_vertex =
                    log_kernel(t, form + miss * miss, 1) + log_unit + at->log_unit[k][side];
                vec vertex = sign_of(side) * t->peak * inv_spread * unit * vexp(log_vertex);
                vec whole_i = pull_i - beta_i * pull_k, whole_j = pull_j - beta_j * pull_k;
                out->hessian[own][2 * k + side] += vertex;
                out->hessian[own][slot_i] -= beta_i * vertex;
                out->hessian[own][slot_j] -= beta_j * vertex;
                out->hessian[own][own] += (pull_i * beta_j + beta_i * whole_j) * vertex;
                if (pair_slot(3, i, k) < own)
                    out->hessian[own][pair_slot(3, i, k)] -= whole_i * vertex;
                if (pair_slot(3, j, k) < own)
                    out->hessian[own][pair_slot(3, j, k)] -= whole_j * vertex;
            }
        }

        vec lean = c->rho + x * y * t->inv_df;
        out->hessian[slot_j][slot_i] = edge;
        out->hessian[slot_i][slot_i] -= lean * edge;
        out->hessian[slot_j][slot_j] -= lean * edge;
        out->gradient[own] += ridge;
        out->hessian[own][slot_i] -= pull_i * edge;
        out->hessian[own][slot_j] -= pull_j * edge;
        out->hessian[own][own] += c->rho * precision * ridge + pull_i * pull_j * edge;
    }
}

INLINE void differentiate(const law *t, const shape *s, const box *b, int dim, term *out) {
    finite_limits at;
    for (int slot = 0; slot < 2 * dim; slot++) {
        vmask finite = vabs(b->limit[slot / 2][slot % 2]) < FAR_LIMIT;
        at.z[slot / 2][slot % 2] = keep(finite, b->limit[slot / 2][slot % 2]);
        at.log_unit[slot / 2][slot % 2] = keep(~finite, splat(-INFINITY));
    }
    for (int a = 0; a < slot_count(dim); a++) {
        out->gradient[a] = splat(0);
        for (int c = 0; c <= a; c++) out->hessian[a][c] = splat(0);
    }
    add_faces(t, s, b, &at, dim, out);
    for (int j = 1; j < dim; j++)
        for (int i = 0; i < j; i++) add_edges(t, s, b, &at, dim, i, j, out);
    for (int slot = 0; slot < 2 * dim && t->df; slot++) {
        vec z = at.z[slot / 2][slot % 2];
        out->hessian[slot][slot] /= 1 + z * z * t->inv_df;
    }
    for (int a = 0; a < slot_count(dim); a++)
        for (int c = 0; c <= a; c++) out->hessian[a][c] -= out->gradient[a] * out->gradient[c];
}

/* The chain rule, where slot `a` is a function of something else with these derivatives. */
INLINE void carry_slot(term *out, int dim, int a, vec slope, vec curve) {
    for (int c = 0; c <= a; c++) out->hessian[a][c] *= slope;
    for (int c = a; c < slot_count(dim); c++) out->hessian[c][a] *= slope;
    out->hessian[a][a] += out->gradient[a] * curve;
    out->gradient[a] *= slope;
}

INLINE box box_of(const carried *limits, int dim) {
    box b;
    for (int k = 0; k < dim; k++) {
        b.limit[k][0] = limits[2 * k].value;
        b.limit[k][1] = limits[2 * k + 1].value;
        b.width[k] = b.limit[k][1] - b.limit[k][0];
    }
    return b;
}

/* `limits` are in slot order; their slopes and curves are read only if `logistic`. */
static void rectangle_term(const law *t, const shape *s, const carried *limits, bool logistic,
                           ptrdiff_t lanes, term *out) {
    box b = box_of(limits, s->dim);
    out->logprob = log_rectangle(t, s, &b, lanes);
    if (s->dim == 2)
        differentiate(t, s, &b, 2, out);
    else
        differentiate(t, s, &b, 3, out);
    for (int a = 0; a < 2 * s->dim && logistic; a++)
        carry_slot(out, s->dim, a, limits[a].slope, limits[a].curve);
}

static void interval_term(os_link link, vec lower, vec upper, term *out) {
    interval in = ordinal_interval(link, lower, upper);
    out->logprob = in.logprob;
    for (int side = 0; side < 2; side++) {
        out->gradient[side] = in.gradient[side];
        out->hessian[side][side] = in.gradient[side] * (in.slope[side] - in.gradient[side]);
    }
    out->hessian[1][0] = -in.gradient[0] * in.gradient[1];
}
