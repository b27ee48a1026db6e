"""From raw ratings and accounts to a validated lifetime PD.

Rates are fractions, continuously compounded, and a year is 365.25 days.
"""

from ordsurv.credit._calibration import Calibration, calibration
from ordsurv.credit._edf import EdfMap, edf_map
from ordsurv.credit._generators import Generator, generator
from ordsurv.credit._histories import (
    CohortMigration,
    DurationMigration,
    cohort_migration,
    duration_migration,
)
from ordsurv.credit._joint import JointMigration, asset_thresholds, joint_migration
from ordsurv.credit._lifetime import lifetime_pd
from ordsurv.credit._market import market_measures
from ordsurv.credit._merton import MertonSeriesResult, default_point, merton, merton_series
from ordsurv.credit._merton_result import MertonResult
from ordsurv.credit._misclassification import Misclassification, misclassification
from ordsurv.credit._panels import co_ratings, rating_panel
from ordsurv.credit._power import PowerComparison, PowerCurve, compare_power, power_curve
from ordsurv.credit._preparation import Preparation, prepare
from ordsurv.credit._ratings import investment_grade, letter_class, notch, rating_label
from ordsurv.credit._ratios import financial_ratios
from ordsurv.credit._screening import Screened, screen
from ordsurv.credit._splits import grouped_folds, out_of_time
from ordsurv.credit._stability import Stability, psi
from ordsurv.credit._statements import join_statements
from ordsurv.credit._tables import remove_withdrawn

__all__ = [
    "Calibration",
    "CohortMigration",
    "DurationMigration",
    "EdfMap",
    "Generator",
    "JointMigration",
    "MertonResult",
    "MertonSeriesResult",
    "Misclassification",
    "PowerComparison",
    "PowerCurve",
    "Preparation",
    "Screened",
    "Stability",
    "asset_thresholds",
    "calibration",
    "co_ratings",
    "cohort_migration",
    "compare_power",
    "default_point",
    "duration_migration",
    "edf_map",
    "financial_ratios",
    "generator",
    "grouped_folds",
    "investment_grade",
    "join_statements",
    "joint_migration",
    "letter_class",
    "lifetime_pd",
    "market_measures",
    "merton",
    "merton_series",
    "misclassification",
    "notch",
    "out_of_time",
    "power_curve",
    "prepare",
    "psi",
    "rating_label",
    "rating_panel",
    "remove_withdrawn",
    "screen",
]
