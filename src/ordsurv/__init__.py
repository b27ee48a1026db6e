"""Fast survival and ordinal models for credit risk."""

from importlib import import_module
from types import ModuleType

from ordsurv import _core, datasets, special
from ordsurv._engine.inference import ConvergenceWarning
from ordsurv._ordinal.clusters.fit import ordinal_clusters
from ordsurv._ordinal.clusters.result import OrdinalClustersResult
from ordsurv._ordinal.gee.fit import OrdinalGEEResult, ordinal_gee
from ordsurv._ordinal.joint import multivariate_ordinal
from ordsurv._ordinal.joint_result import MultivariateOrdinalResult
from ordsurv._ordinal.ordinal import OrdinalResult, ordinal
from ordsurv._ordinal.quantile.fit import ordinal_quantile
from ordsurv._ordinal.quantile.result import OrdinalQuantileResult
from ordsurv._ordinal.stereotype import StereotypeResult, stereotype
from ordsurv._ordinal.trend import TrendOddsResult, trend_odds
from ordsurv._results.comparison import compare
from ordsurv._results.score_tests import ChiSquareTest
from ordsurv._saving.files import load
from ordsurv._survival.accuracy import brier_score, concordance, time_dependent_auc
from ordsurv._survival.cox import cox
from ordsurv._survival.cox_result import CoxResult
from ordsurv._survival.curves import KaplanMeierResult, kaplan_meier
from ordsurv._survival.discrete import DiscreteHazardResult, discrete_hazard
from ordsurv._survival.fine_gray import FineGrayResult, fine_gray
from ordsurv._survival.incidence import CumulativeIncidenceResult, cumulative_incidence
from ordsurv._survival.logrank import logrank
from ordsurv._survival.parametric import parametric
from ordsurv._survival.parametric_result import ParametricResult
from ordsurv._survival.periods import split_periods
from ordsurv._survival.start_stop import start_stop

__version__ = "0.11.0"

__all__ = [
    "ChiSquareTest",
    "ConvergenceWarning",
    "CoxResult",
    "CumulativeIncidenceResult",
    "DiscreteHazardResult",
    "FineGrayResult",
    "KaplanMeierResult",
    "MultivariateOrdinalResult",
    "OrdinalClustersResult",
    "OrdinalGEEResult",
    "OrdinalQuantileResult",
    "OrdinalResult",
    "ParametricResult",
    "StereotypeResult",
    "TrendOddsResult",
    "brier_score",
    "build_info",
    "compare",
    "concordance",
    "cox",
    "cumulative_incidence",
    "datasets",
    "discrete_hazard",
    "fine_gray",
    "kaplan_meier",
    "load",
    "logrank",
    "multivariate_ordinal",
    "ordinal",
    "ordinal_clusters",
    "ordinal_gee",
    "ordinal_quantile",
    "parametric",
    "special",
    "split_periods",
    "start_stop",
    "stereotype",
    "time_dependent_auc",
    "trend_odds",
]


def build_info() -> dict[str, str]:
    """The version, and as "simd" the instruction set in use, which ORDSURV_SIMD can cap."""
    return {"version": __version__, "simd": _core.SIMD}


def __getattr__(name: str) -> ModuleType:
    """These are imported on first use, as two of them need optional packages."""
    if name in ("credit", "plots", "sklearn"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
