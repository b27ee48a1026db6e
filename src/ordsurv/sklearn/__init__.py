"""scikit-learn estimators: rating prediction, ordinal classifiers and hazard models."""

try:
    import sklearn  # noqa: F401
except ImportError as error:
    raise ImportError("ordsurv.sklearn needs scikit-learn: pip install scikit-learn") from error

from ordsurv.sklearn._comparison import compare_models
from ordsurv.sklearn._decomposition import OrdinalDecomposition
from ordsurv.sklearn._features import RatingFeatures
from ordsurv.sklearn._importance import importances
from ordsurv.sklearn._measures import (
    macro_absolute_rank_error,
    macro_absolute_rank_scorer,
    mean_absolute_rank_error,
    mean_absolute_rank_scorer,
    mean_zero_one_error,
    mean_zero_one_scorer,
)
from ordsurv.sklearn._naive import CostSensitiveClassifier, RoundedRegressor
from ordsurv.sklearn._ordinal import OrdinalClassifier, OrdinalRegressor
from ordsurv.sklearn._rating import RatingRegressor
from ordsurv.sklearn._scaler import RatioScaler
from ordsurv.sklearn._sector import SectorRelative
from ordsurv.sklearn._stack import StackedAverageRegressor
from ordsurv.sklearn._survival import CoxEstimator, ParametricEstimator
from ordsurv.sklearn._threshold import ThresholdClassifier

__all__ = [
    "CostSensitiveClassifier",
    "CoxEstimator",
    "OrdinalClassifier",
    "OrdinalDecomposition",
    "OrdinalRegressor",
    "ParametricEstimator",
    "RatingFeatures",
    "RatingRegressor",
    "RatioScaler",
    "RoundedRegressor",
    "SectorRelative",
    "StackedAverageRegressor",
    "ThresholdClassifier",
    "compare_models",
    "importances",
    "macro_absolute_rank_error",
    "macro_absolute_rank_scorer",
    "mean_absolute_rank_error",
    "mean_absolute_rank_scorer",
    "mean_zero_one_error",
    "mean_zero_one_scorer",
]
