"""Figures of fits and of credit results. Each function takes `ax=`, and returns the axes."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError("ordsurv.plots needs matplotlib: pip install matplotlib") from error

from ordsurv.plots._credit import calibration, power_curve, term_structure
from ordsurv.plots._curves import incidence, survival
from ordsurv.plots._heat_maps import correlations, migration, misclassification
from ordsurv.plots._importance import importances
from ordsurv.plots._ratings import rating_probabilities, thresholds
from ordsurv.plots._regression import baseline_hazard, coefficients, schoenfeld

__all__ = [
    "baseline_hazard",
    "calibration",
    "coefficients",
    "correlations",
    "importances",
    "incidence",
    "migration",
    "misclassification",
    "power_curve",
    "rating_probabilities",
    "schoenfeld",
    "survival",
    "term_structure",
    "thresholds",
]
