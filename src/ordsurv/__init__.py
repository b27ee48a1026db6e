"""Fast survival and ordinal models for credit risk."""

from ordsurv import _core, datasets, special
from ordsurv._engine.inference import ConvergenceWarning
from ordsurv._ordinal.cumulative import ordinal
from ordsurv._ordinal.joint import multivariate_ordinal
from ordsurv._ordinal.joint_result import MultivariateOrdinalResult
from ordsurv._ordinal.results import OrdinalResult
from ordsurv._results.comparison import compare
from ordsurv._survival.cox import cox
from ordsurv._survival.cox_result import CoxResult

__version__ = "0.1.0"

__all__ = [
    "ConvergenceWarning",
    "CoxResult",
    "MultivariateOrdinalResult",
    "OrdinalResult",
    "build_info",
    "compare",
    "cox",
    "datasets",
    "multivariate_ordinal",
    "ordinal",
    "special",
]


def build_info() -> dict[str, str]:
    """The version, and as "simd" the instruction set in use, which ORDSURV_SIMD can cap."""
    return {"version": __version__, "simd": _core.SIMD}
