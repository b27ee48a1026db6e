# What csrc/ordsurv.h declares; that file says what each field holds.
from libc.stdint cimport int32_t, uint64_t

cdef extern from "ordsurv.h" nogil:
    ctypedef bint cbool "bool"

    enum:
        OS_OVERRUN
        OS_PAD
        OS_TILE
        OS_MAX_DF
        OS_MAX_RATERS
        OS_MAX_SLOTS

    ptrdiff_t os_padded(ptrdiff_t)
    ptrdiff_t os_node_size(ptrdiff_t)
    ptrdiff_t os_sweep_scratch(ptrdiff_t)

    ctypedef struct os_matrix:
        double *values
        ptrdiff_t rows, columns

    ctypedef int os_storage
    enum:
        OS_FLOAT64, OS_FLOAT32, OS_INT64, OS_INT32, OS_UINT8, OS_INDICATOR

    ctypedef struct os_column:
        const char *data
        ptrdiff_t stride
        const int32_t *rows
        os_storage storage
        int32_t level

    ctypedef struct os_descent:
        const os_column *columns
        ptrdiff_t rows
        const double *centre
        const double *scale
        const double *lasso
        const double *ridge
        double *point
        double *slope
        double total_curvature
        double *curvature
        double *residual
        double *shift

    ctypedef int os_link
    enum:
        OS_LOGIT, OS_PROBIT, OS_CLOGLOG, OS_LOGLOG, OS_CAUCHIT, OS_GAMMA

    ctypedef struct os_family:
        int df
        cbool logistic

    ctypedef struct os_argument:
        const double *values
        cbool shared

    ctypedef struct os_arrow_schema:
        const char *format
        void (*release)(os_arrow_schema *) noexcept

    ctypedef struct os_arrow_array:
        ptrdiff_t length
        void (*release)(os_arrow_array *) noexcept

    ctypedef struct os_arrow_stream:
        int (*get_schema)(os_arrow_stream *, os_arrow_schema *) noexcept
        int (*get_next)(os_arrow_stream *, os_arrow_array *) noexcept

    ctypedef struct os_cox:
        os_matrix x
        ptrdiff_t steps, strata
        const double *weight
        const double *count
        const double *offset
        const int32_t *key
        const int32_t *bounds
        const int32_t *tied
        const int32_t *leaves_at
        const int32_t *leaves
        const int32_t *leavers
        const double *emphasis
        const double *lingering
        const double *lingering_x
        double *risk
        double *at_risk
        double *hazard
        double *relief
        double *tree
        double *shift
        cbool is_rough

    ctypedef struct os_lingering:
        os_matrix x
        const int32_t *row
        const int32_t *until
        const double *log_weight
        const double *fade
        double *risk
        ptrdiff_t count, in_sets

    ctypedef struct os_cox_means:
        ptrdiff_t first, width
        double *mean
        double *gap
        double *tilt

    ctypedef int os_clock
    enum:
        OS_SPLINE, OS_GOMPERTZ, OS_PIECEWISE, OS_MAX_CLOCK, OS_INTERVAL

    ctypedef struct os_lifetime:
        os_link link
        os_clock clock
        ptrdiff_t size
        const double *knots
        const double *point

    ctypedef struct os_spells:
        os_matrix x
        const int32_t *ending
        const double *time
        const double *upper
        const double *entry
        const double *weight
        const double *offset

    ctypedef struct os_ordinal:
        os_matrix x
        int raters, order
        os_link link
        int df
        cbool separate
        const int32_t *cut
        const int32_t *group
        const double *weight
        const double *offset
        ptrdiff_t size
        const double *point
        const int32_t *pair_place
        const double *pairs

    ctypedef int os_step_family
    enum:
        OS_CUMULATIVE, OS_SEQUENTIAL, OS_ADJACENT, OS_STEREOTYPE, OS_MAX_CLUSTERS

    ctypedef struct os_steps:
        os_step_family family
        os_link link
        int levels
        ptrdiff_t nominal, location, third
        const os_column *columns
        const double *steps
        const int32_t *grade
        const double *weight
        const double *offset
        const double *point

    ctypedef struct os_visits:
        os_matrix x
        int levels
        cbool equal
        const int32_t *grade
        const int32_t *visit
        const double *weight
        double *square
        double *lagged
        double correlation
        const double *cuts
        const double *slopes

    ctypedef struct os_quantile:
        os_matrix x
        const int32_t *grade
        const double *weight
        int levels
        ptrdiff_t size
        double quantile, cut, lower, upper
        const double *prior_root
        const double *sigma_prior
        const double *shape_prior
        double gap_variance

    ctypedef struct os_mixture:
        const int32_t *grades
        const double *weight
        ptrdiff_t columns, levels, clusters, width
        const int32_t *group
        const double *logprob
        const double *log_share
        ptrdiff_t size, entries
        const double *score
        const int32_t *place
        const int32_t *share_place

    ctypedef struct os_outcomes:
        ptrdiff_t count
        const double *time
        const double *as_case
        const double *entry
        const double *weight

    ctypedef struct os_sums:
        double *gradient
        double *hessian
        cbool outer
        double *scores
        const int32_t *unit

    ctypedef struct os_kernels:
        const char *name
        void (*centres)(const os_column *, ptrdiff_t, ptrdiff_t, double *, double *) noexcept nogil
        void (*pack)(const os_column *, os_matrix, const double *, const double *,
                     const int32_t *, ptrdiff_t, ptrdiff_t, const double *,
                     double *) noexcept nogil
        double (*predict)(const os_column *, ptrdiff_t, const double *, const double *, ptrdiff_t,
                          double *) noexcept nogil
        double (*predict_rows)(os_matrix, const double *, const double *, double *) noexcept nogil
        void (*column_products)(const os_column *, ptrdiff_t, const unsigned char *,
                                const double *, const double *, ptrdiff_t, ptrdiff_t,
                                double *) noexcept nogil
        void (*copy_columns)(const os_column *, os_matrix) noexcept nogil
        void (*exp)(double *, ptrdiff_t) noexcept nogil
        void (*log)(double *, ptrdiff_t) noexcept nogil
        cbool (*within)(const double *, ptrdiff_t, double, double) noexcept nogil
        int32_t (*largest_code)(const int32_t *, ptrdiff_t) noexcept nogil
        void (*brier)(const os_outcomes *, const double *, const double *, ptrdiff_t,
                      double *) noexcept nogil
        void (*auc)(const os_outcomes *, const double *, const ptrdiff_t *, const double *,
                    ptrdiff_t, double *) noexcept nogil
        void (*index_grid)(const double *, ptrdiff_t, int32_t *, ptrdiff_t) noexcept nogil
        void (*rank)(const double *, ptrdiff_t, const int32_t *, ptrdiff_t, const double *,
                     ptrdiff_t, int32_t *) noexcept nogil
        cbool (*whole_range)(const os_column *, ptrdiff_t, double *) noexcept nogil
        void (*offset_wholes)(const os_column *, ptrdiff_t, double, ptrdiff_t, int32_t *,
                              cbool *) noexcept nogil
        ptrdiff_t (*cholesky)(os_matrix, const double *, double) noexcept nogil
        void (*cholesky_solve)(os_matrix, os_matrix, cbool) noexcept nogil
        cbool (*lasso)(os_matrix, double *, const double *, double, double *,
                       double *) noexcept nogil
        double (*descend)(const os_descent *, int32_t *, ptrdiff_t, uint64_t) noexcept nogil
        void (*gram)(os_matrix, const double *, ptrdiff_t, ptrdiff_t, double *) noexcept nogil
        void (*cdf2)(os_family, const os_argument *, ptrdiff_t, double *) noexcept nogil
        void (*cdf3)(const os_argument *, ptrdiff_t, double *) noexcept nogil
        void (*logprob)(os_family, int, const os_argument *, ptrdiff_t, double *, double *,
                        double *) noexcept nogil
        cbool (*sequential)(os_family, os_matrix, os_matrix, os_matrix, double *) noexcept nogil
        void (*link_logprob)(os_link, const double *, const double *, ptrdiff_t, double *,
                             double *) noexcept nogil
        void (*level_probabilities)(os_link, const double *, ptrdiff_t, const double *, ptrdiff_t,
                                    double *) noexcept nogil
        double (*cox_risks)(const os_cox *, const double *, ptrdiff_t, ptrdiff_t,
                            double *) noexcept nogil
        void (*cox_departures)(const os_cox *, ptrdiff_t, ptrdiff_t, double *) noexcept nogil
        void (*cox_grow_tree)(const os_cox *) noexcept nogil
        void (*cox_sweep)(const os_cox *, ptrdiff_t, ptrdiff_t, const double *, double *,
                          double *, double *, const os_cox_means *) noexcept nogil
        void (*judge_digits)(const os_cox *, ptrdiff_t, ptrdiff_t, double *) noexcept nogil
        void (*cox_jumps)(const os_cox *, ptrdiff_t, ptrdiff_t, double *) noexcept nogil
        void (*cox_accumulate)(const os_cox *, os_matrix, double *) noexcept nogil
        void (*cox_information)(const os_cox *, const double *, ptrdiff_t, ptrdiff_t, double *,
                                double *) noexcept nogil
        void (*cox_own_scores)(const os_cox *, const os_cox_means *, const double *,
                               const double *, ptrdiff_t, ptrdiff_t) noexcept nogil
        void (*cox_shared_scores)(const os_cox *, const os_cox_means *, const double *,
                                  ptrdiff_t, ptrdiff_t) noexcept nogil
        void (*cox_exposures)(const os_cox *, const double *, double *) noexcept nogil
        void (*lingering_risks)(const os_lingering *, const double *, ptrdiff_t, ptrdiff_t,
                                double *, double *) noexcept nogil
        void (*lingering_table)(const os_lingering *, ptrdiff_t, ptrdiff_t, ptrdiff_t, double *,
                                double *, double *) noexcept nogil
        void (*lingering_accumulate)(const os_lingering *, const double *, os_matrix, ptrdiff_t,
                                     ptrdiff_t, double *) noexcept nogil
        void (*lingering_information)(const os_lingering *, const double *, ptrdiff_t, ptrdiff_t,
                                      ptrdiff_t, double *, double *, double *) noexcept nogil
        void (*lingering_scores)(const os_lingering *, const os_cox_means *, const double *,
                                 const double *, ptrdiff_t, ptrdiff_t, ptrdiff_t) noexcept nogil
        cbool (*lifetime_terms)(const os_spells *, os_lifetime, const double *, ptrdiff_t,
                                ptrdiff_t, os_sums, double *) noexcept nogil
        cbool (*read_clock)(os_lifetime, const double *, ptrdiff_t, double *) noexcept nogil
        void (*log_survival)(os_lifetime, const double *, ptrdiff_t, double *) noexcept nogil
        void (*merton)(const double *, const double *, ptrdiff_t, double *, double *) noexcept nogil
        void (*group_totals)(const double *, const int32_t *, ptrdiff_t, ptrdiff_t,
                             void *) noexcept nogil
        void (*rescale)(const double *, const int32_t *, ptrdiff_t, ptrdiff_t, const void *, double,
                        double, double *) noexcept nogil
        cbool (*ordinal_terms)(const os_ordinal *, ptrdiff_t, ptrdiff_t, os_sums,
                               double *) noexcept nogil
        cbool (*step_terms)(const os_steps *, ptrdiff_t, ptrdiff_t, os_sums,
                            double *) noexcept nogil
        cbool (*visit_terms)(const os_visits *, ptrdiff_t, ptrdiff_t, os_sums) noexcept nogil
        double (*quantile_prior)(const os_quantile *, const double *, double *) noexcept nogil
        double (*quantile_loglik)(const os_quantile *, const double *, ptrdiff_t, ptrdiff_t,
                                  double *) noexcept nogil
        cbool (*quantile_moves)(const os_quantile *, const double *, const double *, double,
                                os_matrix, const double *, double *) noexcept nogil
        void (*quantile_chances)(const os_quantile *, os_matrix, const double *,
                                 double *) noexcept nogil
        cbool (*mixture_terms)(const os_mixture *, ptrdiff_t, ptrdiff_t, double, double *,
                               double *, os_sums, double *) noexcept nogil

    const os_kernels *os_select(int)
    ptrdiff_t os_merge_ties(double *, ptrdiff_t, double)
    void os_counting_sort(const int32_t *, ptrdiff_t, int32_t *, ptrdiff_t, int32_t *, int32_t *)
    void os_sum_rows(os_matrix, const double *, const int32_t *, int32_t, int32_t, double *)
    void os_move(const void *, ptrdiff_t, const int32_t *, ptrdiff_t, void *)
    int32_t os_number_arrow(const os_arrow_array *, ptrdiff_t, char, int32_t *, int32_t *)
    void os_arrow_floats(const os_arrow_array *, ptrdiff_t, double *)
    void os_number_by_appearance(int32_t *, ptrdiff_t, int32_t *)
    void os_look_up(const int32_t *, ptrdiff_t, const int32_t *, ptrdiff_t, int32_t *)
    void os_concordance(const os_cox *, const int32_t *, ptrdiff_t, double *, double *)
    void os_term_structure(const int32_t *, const unsigned char *, ptrdiff_t, const double **,
                           double *)
    void os_tie_grid(const double *, ptrdiff_t, double, double *)
    void os_risk_table(const int32_t *, const int32_t *, const unsigned char *, const double *,
                       ptrdiff_t, ptrdiff_t, double *, double *)
    void os_running_sums(const double *, const int32_t *, const int32_t *, ptrdiff_t, bint,
                         double *, double *)
    void os_tally(const int32_t *, const double *, const unsigned char *, ptrdiff_t, ptrdiff_t,
                  double *)
    ptrdiff_t os_life_table(const void *, ptrdiff_t, const double *, double, double,
                            double *, double *, double *)
    void os_case_weights(const int32_t *, const unsigned char *, const double *, ptrdiff_t,
                         const double *, const double *, ptrdiff_t, double *, double *)
    void os_product_limit(const double *, const double *, const int32_t *, ptrdiff_t, double *,
                          double *)
