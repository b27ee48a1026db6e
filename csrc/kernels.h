/* Every kernel, gathered into the table of the instruction set that includes this file. */
#include "cholesky.h"
#include "credit/groups.h"
#include "credit/merton.h"
#include "design/pack.h"
#include "design/predict.h"
#include "design/rank.h"
#include "design/wholes.h"
#include "elementwise.h"
#include "lasso.h"
#include "ordinal/gee.h"
#include "ordinal/mixture.h"
#include "ordinal/quantile.h"
#include "ordinal/steps.h"
#include "ordinal/terms.h"
#include "probability/arrays.h"
#include "probability/sequential.h"
#include "rows.h"
#include "survival/cox_exposure.h"
#include "survival/cox_scores.h"
#include "survival/cox_sweep.h"
#include "survival/horizons.h"
#include "survival/lifetime_terms.h"
#include "survival/lingering.h"

const os_kernels KERNELS = {
    .name = KERNELS_NAME,
    .centres = find_centres,
    .pack = pack,
    .predict = predict,
    .predict_rows = predict_rows,
    .column_products = column_products,
    .copy_columns = copy_columns,
    .exp = exp_array,
    .log = log_array,
    .within = within,
    .largest_code = largest_code,
    .index_grid = index_grid,
    .rank = rank,
    .whole_range = whole_range,
    .offset_wholes = offset_wholes,
    .gram = gram,
    .cholesky = cholesky,
    .cholesky_solve = cholesky_solve,
    .lasso = lasso,
    .descend = descend,
    .cdf2 = cdf2_array,
    .cdf3 = cdf3_array,
    .logprob = logprob_array,
    .sequential = sequential_logprob,
    .link_logprob = link_logprob_array,
    .level_probabilities = level_probabilities,
    .cox_risks = cox_risks,
    .cox_departures = cox_departures,
    .cox_grow_tree = cox_grow_tree,
    .cox_sweep = cox_sweep,
    .judge_digits = judge_digits,
    .cox_jumps = cox_jumps,
    .cox_accumulate = cox_accumulate,
    .cox_information = cox_information,
    .cox_own_scores = cox_own_scores,
    .cox_shared_scores = cox_shared_scores,
    .cox_exposures = cox_exposures,
    .lingering_risks = lingering_risks,
    .lingering_table = lingering_table,
    .lingering_accumulate = lingering_accumulate,
    .lingering_information = lingering_information,
    .lingering_scores = lingering_scores,
    .brier = brier,
    .auc = auc,
    .lifetime_terms = lifetime_terms,
    .read_clock = read_clock_array,
    .log_survival = log_survival_array,
    .merton = merton,
    .group_totals = group_totals,
    .rescale = rescale,
    .ordinal_terms = ordinal_terms,
    .step_terms = step_terms,
    .visit_terms = visit_terms,
    .quantile_prior = quantile_prior,
    .quantile_loglik = quantile_loglik,
    .quantile_moves = quantile_moves,
    .quantile_chances = quantile_chances,
    .mixture_terms = mixture_terms,
};
