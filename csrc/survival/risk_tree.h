/* Sums over risk sets for risks of any size, with no subtraction and no overflow.
 *
 * Running sums fail when exp(eta) overflows, or when a row of huge risk leaves the set and takes
 * the others' digits with it. A segment tree over the steps then stands in: a row's range of
 * steps is O(log steps) nodes, and each node has its own exponent.
 *
 * Node n has the children 2n and 2n + 1, and step k is node steps + k. A node holds
 * [exponent, scalar, vector...], which stands for exp(exponent) times the rest. */
#pragma once
#include "../rows.h"
#include "../vecmath.h"

enum { MAX_COVER = 64 };

/* How many of these sorted values are at most `limit`. */
INLINE ptrdiff_t count_up_to(const int32_t *sorted, ptrdiff_t size, ptrdiff_t limit) {
    ptrdiff_t count = 0;
    for (ptrdiff_t left = size + 1, half; (half = left / 2); left -= half)
        if (sorted[count + half - 1] <= limit) count += half;
    return count;
}

/* The first of the strata's bounds that lies past `step`, which may be -1. */
INLINE const int32_t *bound_after(const os_cox *c, ptrdiff_t step) {
    return c->bounds + count_up_to(c->bounds, c->strata, step);
}

INLINE ptrdiff_t first_row(const os_cox *c, ptrdiff_t step) {
    return count_up_to(c->key, c->x.rows, 2 * step - 1);
}

/* The nodes that together are the steps at which `row` is at risk. */
INLINE int cover(const os_cox *c, ptrdiff_t row, ptrdiff_t *nodes) {
    ptrdiff_t from = c->key[row] / 2, to = *bound_after(c, from);
    if (c->leaves_at) to = least(to, c->leaves_at[row]);
    int count = 0;
    for (from += c->steps, to += c->steps; from < to; from /= 2, to /= 2) {
        if (from % 2) nodes[count++] = from++;
        if (to % 2) nodes[count++] = --to;
    }
    return count;
}

INLINE void add_to_node(double *node, double exponent, double scalar, const double *vector,
                        ptrdiff_t width) {
    if (exponent > node[0]) {
        double shrink = exp(node[0] - exponent);
        node[0] = exponent;
        node[1] *= shrink;
        set_row(node + 2, shrink, node + 2, width);
    }
    double factor = exp(exponent - node[0]);
    node[1] += factor * scalar;
    add_row(node + 2, factor, vector, width);
}

static void clear_tree(const os_cox *c, double *tree, ptrdiff_t width) {
    ptrdiff_t size = os_node_size(width);
    memset(tree, 0, 2 * c->steps * size * sizeof *tree);
    for (ptrdiff_t n = 0; n < 2 * c->steps; n++) tree[n * size] = -DBL_MAX;
}

/* Leaves each step's leaf holding the sums of risk and of risk * x over its risk set. */
static void cox_grow_tree(const os_cox *c) {
    ptrdiff_t columns = c->x.columns, size = os_node_size(columns), nodes[MAX_COVER];
    clear_tree(c, c->tree, columns);
    for (ptrdiff_t row = 0; row < c->x.rows; row++)
        for (int k = cover(c, row, nodes); k--;)
            add_to_node(c->tree + nodes[k] * size, c->risk[row], 1, row_of(c->x, row), columns);
    for (ptrdiff_t n = 2; n < 2 * c->steps; n++) {
        const double *parent = c->tree + n / 2 * size;
        add_to_node(c->tree + n * size, parent[0], parent[1], parent + 2, columns);
    }
    for (ptrdiff_t k = 0; k < c->steps; k++) c->shift[k] = c->tree[(c->steps + k) * size];
}

/* The other way: a tree whose nodes sum the steps' jumps, each over exp(shift). */
static void sum_jumps_in_tree(const os_cox *c, os_matrix jumps, double *tree) {
    ptrdiff_t size = os_node_size(jumps.columns);
    clear_tree(c, tree, jumps.columns);
    for (ptrdiff_t k = 0; k < c->steps; k++) {
        double *leaf = tree + (c->steps + k) * size;
        leaf[0] = -c->shift[k];
        memcpy(leaf + 2, row_of(jumps, k), jumps.columns * sizeof *leaf);
    }
    for (ptrdiff_t n = 2 * c->steps - 1; n > 1; n--)
        add_to_node(tree + n / 2 * size, tree[n * size], 0, tree + n * size + 2, jumps.columns);
}

/* Adds the row's risk times the jumps that it is exposed to. */
static void add_exposure_in_tree(const os_cox *c, const double *tree, ptrdiff_t width,
                                 ptrdiff_t row, double *sum) {
    ptrdiff_t nodes[MAX_COVER];
    for (int k = cover(c, row, nodes); k--;) {
        const double *node = tree + nodes[k] * os_node_size(width);
        double factor = exp(c->risk[row] + node[0]);
        for (ptrdiff_t j = 0; j < width; j++) sum[j] += factor * node[2 + j];
    }
}

/* A row's risk in the units of its own step's sums. */
INLINE double own_risk(const os_cox *c, ptrdiff_t row) {
    return c->tree ? exp(c->risk[row] - c->shift[c->key[row] / 2]) : c->risk[row];
}
