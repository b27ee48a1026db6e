/* Harrell's concordance in O(n log n).
 *
 * The sweep of cox_sweep.h, with the risk set kept as weights by rank of risk in a Fenwick tree.
 * A step's events are compared with it before they join, so never with each other. */
#include "../ordsurv.h"

typedef struct {
    double *tree, *at_rank, total;
    ptrdiff_t ranks;
} tally;

static inline void add(tally *set, ptrdiff_t rank, double weight) {
    set->total += weight;
    set->at_rank[rank] += weight;
    for (ptrdiff_t node = rank; node < set->ranks; node |= node + 1) set->tree[node] += weight;
}

static inline double below(const tally *set, ptrdiff_t rank) {
    double sum = 0;
    for (; rank > 0; rank &= rank - 1) sum += set->tree[rank - 1];
    return sum;
}

/* Only the steps, keys, leavers and weights of `c` are read, and it has one stratum. `scratch` is
 * 2 * ranks zeros. `pairs` gets the weight of all pairs, of concordant ones, and of tied ones. */
void os_concordance(const os_cox *c, const int32_t *rank, ptrdiff_t ranks, double *scratch,
                    double pairs[3]) {
    tally set = {scratch, scratch + ranks, 0, ranks};
    const double *weight = c->weight;
    for (ptrdiff_t k = 0, stop = 0; k < c->steps; k++) {
        ptrdiff_t first = stop, events = os_row_with(c, first, 2 * k + 1);
        stop = os_row_with(c, events, 2 * k + 2);
        for (ptrdiff_t i = c->leaves ? c->leaves[k] : 0; c->leaves && i < c->leaves[k + 1]; i++)
            add(&set, rank[c->leavers[i]], weight ? -weight[c->leavers[i]] : -1);
        for (ptrdiff_t row = first; row < events; row++)
            add(&set, rank[row], weight ? weight[row] : 1);
        for (ptrdiff_t row = events; row < stop; row++) {
            double own = weight ? weight[row] : 1;
            pairs[0] += own * set.total;
            pairs[1] += own * below(&set, rank[row]);
            pairs[2] += own * set.at_rank[rank[row]];
        }
        for (ptrdiff_t row = events; row < stop; row++)
            add(&set, rank[row], weight ? weight[row] : 1);
    }
}
