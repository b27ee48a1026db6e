/* The C interface: plain structs, and one table of kernels for each instruction set.
 * Kernels keep no state, so threads may run them at once on separate outputs. */
#pragma once
#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

/* ---- Matrices ----
 * Rows lie one after another with no gap. Kernels read whole vectors, so OS_PAD finite values
 * follow the last row, and a vector or matrix of sums is os_padded(columns) long or square.
 * Only the first `columns` entries of a sum mean anything, and of a matrix the lower triangle. */
enum { OS_PAD = 8, OS_TILE = 128, OS_OVERRUN = 4 * OS_PAD };

static inline ptrdiff_t os_padded(ptrdiff_t count) {
    return (count + 2 + OS_PAD) / OS_PAD * OS_PAD;
}

typedef struct {
    double *values;
    ptrdiff_t rows, columns;
} os_matrix;

typedef enum { OS_FLOAT64, OS_FLOAT32, OS_INT64, OS_INT32, OS_UINT8, OS_INDICATOR } os_storage;

typedef struct {
    const char *data;
    ptrdiff_t stride;    /* in bytes */
    const int32_t *rows; /* the entries in use, or NULL for all */
    os_storage storage;
    int32_t level; /* an indicator is 1 where its int32 code equals this */
} os_column;

/* Where a sum over rows goes: vectors of os_padded(size) parameters, the padded coefficients first,
 * and a square matrix of that side. */
typedef struct {
    double *gradient, *hessian; /* or both NULL */
    bool outer;                 /* minus the outer product of each term's score as its Hessian */
    double *scores;             /* or NULL: rows of os_padded(size), summed by unit */
    const int32_t *unit;        /* by row, from the first of the range */
} os_sums;

/* A quadratic in the linear predictor, and a penalty on the scaled columns; see lasso.h. */
typedef struct {
    const os_column *columns;
    ptrdiff_t rows;
    const double *centre, *scale, *lasso, *ridge; /* by column */
    double *point, *slope;                        /* by column; the slope as its turn came */
    double total_curvature;
    double *curvature, *residual; /* by row, and padded with zeros */
    double *shift;                /* likewise: the linear predictor's move so far */
} os_descent;

/* ---- Probabilities ---- */
enum { OS_MAX_RATERS = 64, OS_MAX_DF = 10000, OS_MAX_GAUSS = 20, OS_MAX_DIM = 3 };
enum { OS_MAX_SLOTS = 2 * OS_MAX_DIM + 3 }; /* a rectangle's limits, then its correlations */

typedef enum {
    OS_LOGIT,
    OS_PROBIT,
    OS_CLOGLOG,
    OS_LOGLOG,
    OS_CAUCHIT,
    OS_STUDENT,
    OS_GAMMA
} os_link;

/* Normal if df is 0, else t; with `logistic`, that t is the copula of logistic margins. */
typedef struct {
    int df;
    bool logistic;
} os_family;

typedef struct {
    const double *values;
    bool shared; /* one value for all rows */
} os_argument;

/* os_gauss[n] is the n-point Gauss-Legendre rule on [-1, 1], largest node first. */
typedef struct {
    double node[OS_MAX_GAUSS], weight[OS_MAX_GAUSS];
} os_rule;
extern os_rule os_gauss[OS_MAX_GAUSS + 1];

/* ---- Cox ----
 * A step is one event time of one stratum. Steps run stratum by stratum, latest time first, and
 * rows are ordered by the step at which they join the risk set, censored rows before events. */
typedef struct {
    os_matrix x;
    ptrdiff_t steps, strata;
    const double *weight, *count, *offset; /* by row, or NULL; weight includes count */
    const int32_t *key;                    /* by row: twice its first step, plus 1 for an event */
    const int32_t *bounds;                 /* stratum s has the steps [bounds[s], bounds[s + 1]) */
    const int32_t *tied;      /* by step: its number among Efron's tied steps, or -1; or NULL */
    const int32_t *leaves_at; /* by row: one past its last step, or `steps` if it stays to the
                                 end of its stratum; NULL without late entry */
    const int32_t *leaves;    /* step k: leavers[leaves[k] .. leaves[k + 1]) have just left */
    const int32_t *leavers;
    const double *emphasis; /* by step, or NULL: a factor on its terms */
    /* These three are by step from the first of a sweep's range, or NULL. */
    const double *lingering, *lingering_x; /* S0 and S1 of further rows at risk */
    double *at_risk;                       /* gets the sum of the risks */
    double *risk;   /* by row: weight * exp(eta), or its logarithm with a tree */
    double *hazard; /* by step: the baseline's jump */
    double *relief; /* by tied step: the part of that jump which its events are spared; 0 at -1 */
    double *tree;   /* NULL, or 2 * steps nodes of os_node_size(columns): see risk_tree.h */
    double *shift;  /* by step, with a tree: hazard and relief are times exp(shift) */
    bool is_rough;  /* the information is needed to only four digits */
} os_cox;

/* The first row from `row` on whose key is at least `key`. */
static inline ptrdiff_t os_row_with(const os_cox *c, ptrdiff_t row, ptrdiff_t key) {
    while (row + 16 < c->x.rows && c->key[row + 16] < key) row += 16;
    while (row < c->x.rows && c->key[row] < key) row++;
    return row;
}

static inline ptrdiff_t os_node_size(ptrdiff_t width) { return 2 + os_padded(width); }

static inline ptrdiff_t os_sweep_scratch(ptrdiff_t columns) {
    return (OS_TILE + 4) * os_padded(columns);
}

/* See lingering.h. */
typedef struct {
    os_matrix x;
    const int32_t *row, *until;
    const double *log_weight, *fade;
    double *risk;
    ptrdiff_t count, in_sets; /* the matrix's rows from `in_sets` on only linger */
} os_lingering;

/* What the score residuals need of each step; see cox_scores.h. */
typedef struct {
    ptrdiff_t first, width; /* the columns that it covers */
    double *mean;           /* steps rows of `width`, padded */
    double *gap;            /* likewise, a row for each tied step */
    double *tilt;           /* 4 for each tied step */
} os_cox_means;

/* ---- Accuracy at a horizon: see horizons.h ---- */
typedef struct {
    ptrdiff_t count;
    const double *time, *as_case;
    const double *entry, *weight; /* or NULL */
} os_outcomes;

/* ---- Parametric survival ----
 * P(T <= t) = F(x'b + offset + u(t)), where the link gives F and the clock gives u. */
enum { OS_MAX_CLOCK = 512 };
typedef enum { OS_SPLINE, OS_GOMPERTZ, OS_PIECEWISE } os_clock;
typedef enum { OS_RIGHT_CENSORED, OS_EXACT, OS_LEFT_CENSORED, OS_INTERVAL } os_ending;

typedef struct {
    os_link link;
    os_clock clock;
    ptrdiff_t size;      /* of the clock's parameters, and of its knots */
    const double *knots; /* see clocks.h */
    const double *point; /* the clock's parameters, then Q under OS_GAMMA */
} os_lifetime;

/* Times are on the clock's own axis. */
typedef struct {
    os_matrix x;
    const int32_t *ending;
    const double *time;
    const double *upper;           /* or NULL; read where the ending is an interval */
    const double *entry;           /* or NULL; NaN for a row that is watched from the start */
    const double *weight, *offset; /* or NULL */
} os_spells;

/* ---- Ordinal ----
 * Parameters are the padded blocks of coefficients, each scale's cuts, and the correlations. */
typedef struct {
    os_matrix x;
    int raters;
    int order; /* a term joins at most this many ratings */
    os_link link;
    int df;                        /* of the copula under OS_LOGIT */
    bool separate;                 /* a block of coefficients for each rater */
    const int32_t *cut;            /* raters by rows: the lower limit's index in cuts, or -1 */
    const int32_t *group;          /* by row, or NULL; equal groups should be adjacent */
    const double *weight, *offset; /* by row, or NULL */
    ptrdiff_t size;
    const double *point; /* laid out like the sums; a scale's cuts run from -inf to inf */
    /* By group and pair of raters, the pairs in the order (0, 1), (0, 2), (1, 2), (0, 3)...: */
    const int32_t *pair_place; /* where the parameter behind the correlation is */
    const double *pairs;       /* the correlation, and its two derivatives in that parameter */
} os_ordinal;

/* One rating; see steps.h. Parameters are the thresholds, the nominal terms by column and then by
 * threshold, the coefficients, and those of the scale or the trend. */
typedef enum { OS_CUMULATIVE, OS_SEQUENTIAL, OS_ADJACENT, OS_STEREOTYPE } os_step_family;

typedef struct {
    os_step_family family;
    os_link link;
    int levels;
    ptrdiff_t nominal, location, third; /* how many columns each part has */
    const os_column *columns;           /* float64, in that order */
    const double *steps;                /* by threshold under a trend; NULL under a scale */
    const int32_t *grade;               /* by row; equal ones should be adjacent */
    const double *weight, *offset;      /* by row, or NULL */
    const double *point;
} os_steps;

/* Repeated ratings; see gee.h. A unit's rows are adjacent and in order. */
typedef struct {
    os_matrix x;
    int levels;
    bool equal;                   /* or else ar1 */
    const int32_t *grade, *visit; /* by row; visits count from 0 in each unit */
    const double *weight;
    double *square, *lagged; /* by row: the moments that the correlation is found from */
    double correlation;
    const double *cuts, *slopes; /* the slopes are padded */
} os_visits;

/* Ordinal quantile regression; see quantile.h. */
typedef struct {
    os_matrix x; /* columns by rows, which come in runs of OS_PAD at one level */
    const int32_t *grade;
    const double *weight;
    int levels;
    ptrdiff_t size; /* of the sampler's coordinates */
    double quantile;
    double cut;               /* the second threshold, or 0 if sigma is 1 instead */
    double lower, upper;      /* the shape's bounds; both 0 if it is fixed */
    const double *prior_root; /* square: times b, it gives standard normals */
    const double *sigma_prior, *shape_prior;
    double gap_variance;
} os_quantile;

/* A table's rows in clusters; see mixture.h. A cell's kind is its column's group and its grade,
 * which is `levels` for a gap. */
enum { OS_MAX_CLUSTERS = 64 };

typedef struct {
    const int32_t *grades; /* rows by columns */
    const double *weight;  /* by row */
    ptrdiff_t columns, levels, clusters;
    ptrdiff_t width;         /* the clusters, filled up to a multiple of OS_PAD */
    const int32_t *group;    /* by column */
    const double *logprob;   /* kinds by width */
    const double *log_share; /* width */
    /* For the derivatives. By kind and cluster, the score's entries and where each belongs: */
    ptrdiff_t size, entries;
    const double *score;
    const int32_t *place, *share_place;
} os_mixture;

typedef struct {
    const char *name;

    void (*centres)(const os_column *, ptrdiff_t count, ptrdiff_t rows, double *centre,
                    double *scale);
    void (*pack)(const os_column *, os_matrix, const double *centre, const double *scale,
                 const int32_t *place, ptrdiff_t begin, ptrdiff_t end, const double *weight,
                 double *summaries);
    double (*predict)(const os_column *, ptrdiff_t count, const double *centre, const double *beta,
                      ptrdiff_t rows, double *out);
    double (*predict_rows)(os_matrix, const double *centre, const double *beta, double *out);
    void (*column_products)(const os_column *, ptrdiff_t count, const unsigned char *skipped,
                            const double *centre, const double *v, ptrdiff_t begin, ptrdiff_t end,
                            double *out);
    void (*copy_columns)(const os_column *, os_matrix out);
    void (*exp)(double *values, ptrdiff_t count);
    void (*log)(double *values, ptrdiff_t count);
    bool (*within)(const double *values, ptrdiff_t count, double low, double high);
    int32_t (*largest_code)(const int32_t *codes, ptrdiff_t count);
    void (*index_grid)(const double *grid, ptrdiff_t size, int32_t *starts, ptrdiff_t buckets);
    void (*rank)(const double *grid, ptrdiff_t size, const int32_t *starts, ptrdiff_t buckets,
                 const double *values, ptrdiff_t count, int32_t *ranks);
    bool (*whole_range)(const os_column *, ptrdiff_t rows, double range[2]);
    void (*offset_wholes)(const os_column *, ptrdiff_t rows, double low, ptrdiff_t span,
                          int32_t *codes, bool *occurs);
    void (*gram)(os_matrix, const double *weight, ptrdiff_t begin, ptrdiff_t end, double *sums);
    ptrdiff_t (*cholesky)(os_matrix, const double *gross, double tolerance);
    void (*cholesky_solve)(os_matrix factor, os_matrix right, bool is_lower);
    bool (*lasso)(os_matrix information, double *slope, const double *penalty, double tolerance,
                  double *greatest, double *point);
    double (*descend)(const os_descent *, int32_t *chosen, ptrdiff_t count, uint64_t seed);

    void (*cdf2)(os_family, const os_argument *, ptrdiff_t count, double *out);
    void (*cdf3)(const os_argument *, ptrdiff_t count, double *out);
    void (*logprob)(os_family, int dim, const os_argument *, ptrdiff_t count, double *out,
                    double *gradient, double *hessian);
    bool (*sequential)(os_family, os_matrix root, os_matrix points, os_matrix limits, double *out);
    void (*link_logprob)(os_link, const double *lower, const double *upper, ptrdiff_t count,
                         double *out, double *slope);
    void (*level_probabilities)(os_link, const double *cuts, ptrdiff_t levels, const double *eta,
                                ptrdiff_t count, double *out);

    double (*cox_risks)(const os_cox *, const double *beta, ptrdiff_t begin, ptrdiff_t end,
                        double *change);
    void (*cox_departures)(const os_cox *, ptrdiff_t begin, ptrdiff_t end, double *change);
    void (*cox_grow_tree)(const os_cox *);
    void (*cox_sweep)(const os_cox *, ptrdiff_t begin, ptrdiff_t end, const double *carry,
                      double *scratch, double *loglik, double *outer, const os_cox_means *);
    void (*judge_digits)(const os_cox *, ptrdiff_t begin, ptrdiff_t end, double verdict[2]);
    void (*cox_accumulate)(const os_cox *, os_matrix jumps, double *sums);
    void (*cox_jumps)(const os_cox *, ptrdiff_t begin, ptrdiff_t end, double *jumps);
    void (*cox_information)(const os_cox *, const double *cumulative, ptrdiff_t begin,
                            ptrdiff_t end, double *score, double *gross);
    void (*cox_exposures)(const os_cox *, const double *cumulative, double *out);
    void (*cox_own_scores)(const os_cox *, const os_cox_means *, const double *cumulative,
                           const double *jumps, ptrdiff_t begin, ptrdiff_t end);
    void (*cox_shared_scores)(const os_cox *, const os_cox_means *, const double *cumulative,
                              ptrdiff_t begin, ptrdiff_t end);

    void (*lingering_risks)(const os_lingering *, const double *beta, ptrdiff_t from, ptrdiff_t to,
                            double *tile, double *sums);
    void (*lingering_table)(const os_lingering *, ptrdiff_t to, ptrdiff_t begin, ptrdiff_t end,
                            double *sums, double *s0, double *s1);
    void (*lingering_accumulate)(const os_lingering *, const double *shift, os_matrix jumps,
                                 ptrdiff_t begin, ptrdiff_t end, double *sums);
    void (*lingering_information)(const os_lingering *, const double *met, ptrdiff_t begin,
                                  ptrdiff_t from, ptrdiff_t to, double *tile, double *score,
                                  double *gross);
    void (*lingering_scores)(const os_lingering *, const os_cox_means *, const double *sums,
                             const double *own, ptrdiff_t begin, ptrdiff_t from, ptrdiff_t to);

    void (*brier)(const os_outcomes *, const double *survival, const double *horizons,
                  ptrdiff_t count, double *out);
    void (*auc)(const os_outcomes *, const double *risk, const ptrdiff_t *order,
                const double *horizons, ptrdiff_t count, double *out);

    bool (*lifetime_terms)(const os_spells *, os_lifetime, const double *beta, ptrdiff_t begin,
                           ptrdiff_t end, os_sums, double *loglik);
    bool (*read_clock)(os_lifetime, const double *time, ptrdiff_t count, double *out);
    void (*log_survival)(os_lifetime, const double *z, ptrdiff_t count, double *out);

    void (*merton)(const double *equity, const double *deviation, ptrdiff_t count,
                   double *log_assets, double *asset_deviation);
    void (*group_totals)(const double *values, const int32_t *group, ptrdiff_t count,
                         ptrdiff_t groups, double (*totals)[2]);
    void (*rescale)(const double *values, const int32_t *group, ptrdiff_t count, ptrdiff_t groups,
                    const double (*rules)[3], double floor, double cap, double *out);

    bool (*ordinal_terms)(const os_ordinal *, ptrdiff_t begin, ptrdiff_t end, os_sums,
                          double *loglik);
    bool (*step_terms)(const os_steps *, ptrdiff_t begin, ptrdiff_t end, os_sums, double *loglik);
    bool (*visit_terms)(const os_visits *, ptrdiff_t begin, ptrdiff_t end, os_sums);
    double (*quantile_prior)(const os_quantile *, const double *point, double *natural);
    double (*quantile_loglik)(const os_quantile *, const double *natural, ptrdiff_t begin,
                              ptrdiff_t end, double *each);
    bool (*quantile_moves)(const os_quantile *, const double *centre, const double *root, double df,
                           os_matrix noise, const double *state, double *out);
    void (*quantile_chances)(const os_quantile *, os_matrix draws, const double *share,
                             double *out);
    bool (*mixture_terms)(const os_mixture *, ptrdiff_t begin, ptrdiff_t end, double mass,
                          double *counts, double *members, os_sums, double *loglik);
} os_kernels;

/* The widest kernels that the CPU runs, at most `cap` lanes wide. Call it once, first. */
const os_kernels *os_select(int cap);

/* design/arrow.c. The three structs are Arrow's C data and stream interfaces. */
typedef struct os_arrow_schema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    void *children, *dictionary;
    void (*release)(struct os_arrow_schema *);
    void *private_data;
} os_arrow_schema;

typedef struct os_arrow_array {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    void *children, *dictionary;
    void (*release)(struct os_arrow_array *);
    void *private_data;
} os_arrow_array;

typedef struct os_arrow_stream {
    int (*get_schema)(struct os_arrow_stream *, os_arrow_schema *);
    int (*get_next)(struct os_arrow_stream *, os_arrow_array *);
    const char *(*get_last_error)(struct os_arrow_stream *);
    void (*release)(struct os_arrow_stream *);
    void *private_data;
} os_arrow_stream;

int32_t os_number_arrow(const os_arrow_array *chunks, ptrdiff_t count, char format, int32_t *codes,
                        int32_t *firsts);
void os_arrow_floats(const os_arrow_array *chunks, ptrdiff_t count, double *out);

/* design/order.c */
ptrdiff_t os_merge_ties(double *sorted, ptrdiff_t count, double tolerance);
void os_tie_grid(const double *sorted, ptrdiff_t count, double tolerance, double *grid);
void os_counting_sort(const int32_t *key, ptrdiff_t count, int32_t *starts, ptrdiff_t keys,
                      int32_t *place, int32_t *order);
void os_sum_rows(os_matrix, const double *weight, const int32_t *unit, int32_t begin, int32_t end,
                 double *sums);
void os_running_sums(const double *values, const int32_t *key, const int32_t *order,
                     ptrdiff_t count, bool backwards, double *sums, double *out);
void os_tally(const int32_t *key, const double *weight, const uint8_t *chosen, ptrdiff_t count,
              ptrdiff_t keys, double *sums);
void os_move(const void *values, ptrdiff_t size, const int32_t *place, ptrdiff_t count,
             void *moved);
void os_number_by_appearance(int32_t *codes, ptrdiff_t count, int32_t *table);
void os_look_up(const int32_t *table, ptrdiff_t size, const int32_t *codes, ptrdiff_t count,
                int32_t *found);

/* survival/concordance.c */
void os_concordance(const os_cox *, const int32_t *rank, ptrdiff_t ranks, double *scratch,
                    double pairs[3]);

/* survival/life_table.c */
ptrdiff_t os_life_table(const uint64_t *exits, ptrdiff_t rows, const double *entered,
                        double present, double tolerance, double *times, double *at_risk,
                        double *events);
void os_risk_table(const int32_t *by_exit, const int32_t *by_entry, const uint8_t *event,
                   const double *weight, ptrdiff_t rows, ptrdiff_t steps, double *at_risk,
                   double *events);
void os_product_limit(const double *at_risk, const double *events, const int32_t *bounds,
                      ptrdiff_t groups, double *survival, double *variance);
void os_case_weights(const int32_t *by_exit, const uint8_t *event, const double *weight,
                     ptrdiff_t rows, const double *at_risk, const double *survival, ptrdiff_t steps,
                     double *share, double *as_case);

/* credit/term_structure.c */
void os_term_structure(const int32_t *order, const uint8_t *is_last, ptrdiff_t count,
                       const double *const chances[3], double *out);
