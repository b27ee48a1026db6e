"""What no other race reads: every attribute of each kind of result, and the smaller methods."""

from functools import partial
from inspect import getmembers, isdatadescriptor

from credit_races import HISTORY, histories
from family_races import table
from inputs import SPELL, loans, names, ratings
from preparation_races import RATIOS, ratios
from races import Fitted, Race
from sklearn_races import rated
from validation_races import RANKED, graded

import ordsurv
from ordsurv import credit, sklearn

ROWS = 20_000
RATED = {"outcome": "rating", "covariates": names(8)}
RESULTS = {
    "cox": lambda: ordsurv.cox(loans(ROWS, 8), covariates=names(8), **SPELL),
    "stereotype": lambda: ordsurv.stereotype(ratings(ROWS, 8, 5), **RATED),
    "trend_odds": lambda: ordsurv.trend_odds(ratings(ROWS, 8, 5), trend=names(2), **RATED),
    "ordinal_quantile": lambda: ordsurv.ordinal_quantile(ratings(1000, 8, 5), **RATED),
    "ordinal_clusters": lambda: ordsurv.ordinal_clusters(
        table(1000, 8), columns=names(8), row_clusters=3, column_clusters=2
    ),
    "duration_migration": lambda: credit.duration_migration(histories(ROWS), **HISTORY),
    "misclassification": lambda: credit.misclassification(
        graded(ROWS), actual="grade", predicted="guess"
    ),
    "power_curve": lambda: credit.power_curve(graded(ROWS), **RANKED),
}


def read_all(result, _) -> int:
    attributes = [name for name, _ in getmembers(type(result), isdatadescriptor) if name[0] != "_"]
    return sum(getattr(result, name, None) is not None for name in attributes)


def race(title: str, data, ours) -> Race:
    return Race(title, data, lambda given, _: ours(given), read=lambda _: 0, interfaces=False)


def classifier() -> Fitted:
    return Fitted(sklearn.OrdinalClassifier().fit(*rated(ROWS)), None, rated(ROWS))


def preparation() -> Fitted:
    return Fitted(credit.prepare(frame := ratios(ROWS), RATIOS, "sector"), None, frame)


SCORERS = [name for name in sklearn.__all__ if name.endswith("_scorer")]
RACES = [
    *(
        Race(f"every attribute of {name}", make, read_all, interfaces=False)
        for name, make in RESULTS.items()
    ),
    race("test_trend", RESULTS["trend_odds"], lambda fit: fit.test_trend()),
    race("power curve's interval", RESULTS["power_curve"], lambda curve: curve.interval()),
    race("misclassification within", RESULTS["misclassification"], lambda found: found.within(1)),
    race(f"cap_and_fill, {ROWS:,}", preparation, lambda d: d.fit.cap_and_fill(d.new)),
    *(
        race(
            f"{name}, {ROWS:,}",
            classifier,
            partial(lambda scorer, d: scorer(d.fit, *d.new), getattr(sklearn, name)),
        )
        for name in SCORERS
    ),
]
