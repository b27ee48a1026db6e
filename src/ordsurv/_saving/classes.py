"""The only classes that a file can hold, under the names that it gives them.

These names, and those of the classes' arguments, are the file format. A class may move, and may
gain an argument with a default; any other change needs a new format version and a migration.
"""

CLASSES = {
    "estimates": "_engine.inference:Estimates",
    "basis": "_results.comparison:Basis",
    "layout": "_design.matrix:Layout",
    "column_list": "_design.covariates:ColumnList",
    "column": "_design.covariates:_Term",
    "joined": "_design.covariates:Joined",
    "formula": "_design.formula:Formula",
    "scale": "_design.scales:Scale",
    "source": "_design.source:Source",
    # Survival
    "cox": "_survival.cox_result:CoxResult",
    "fine_gray": "_survival.fine_gray:FineGrayResult",
    "parametric": "_survival.parametric_result:ParametricResult",
    "discrete_hazard": "_survival.discrete:DiscreteHazardResult",
    "kaplan_meier": "_survival.curves:KaplanMeierResult",
    "cumulative_incidence": "_survival.incidence:CumulativeIncidenceResult",
    "baseline": "_survival.baseline:Baseline",
    "steps": "_survival.steps:Steps",
    "curve": "_survival.parametric_result:Curve",
    "accelerated_clock": "_survival.families:Accelerated",
    "exponential_clock": "_survival.families:Exponential",
    "gompertz_clock": "_survival.families:Gompertz",
    "piecewise_clock": "_survival.families:Piecewise",
    "spline_clock": "_survival.families:Spline",
    # Ratings
    "ordinal": "_ordinal.ordinal:OrdinalResult",
    "trend_odds": "_ordinal.trend:TrendOddsResult",
    "stereotype": "_ordinal.stereotype:StereotypeResult",
    "ordinal_gee": "_ordinal.gee.fit:OrdinalGEEResult",
    "ordinal_quantile": "_ordinal.quantile.result:OrdinalQuantileResult",
    "odds_clusters": "_ordinal.clusters.proportional_odds:OddsClustersResult",
    "latent_clusters": "_ordinal.clusters.latent_normal:LatentClustersResult",
    "rating_terms": "_ordinal.terms:Terms",
    "chi_square_test": "_results.score_tests:ChiSquareTest",
    "multivariate_ordinal": "_ordinal.joint_result:MultivariateOrdinalResult",
    "rating_model": "_ordinal.parameters:RatingModel",
    "general_correlation": "_ordinal.correlations:General",
    "equal_correlation": "_ordinal.correlations:Equal",
    "ar1_correlation": "_ordinal.correlations:Autoregressive",
}
