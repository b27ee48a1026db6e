"""The scikit-learn estimators, beside mord and scikit-survival."""

from functools import partial

import numpy as np
from inputs import loans, names, ratings
from races import Peer, Race, peer_module

from ordsurv.sklearn import CoxEstimator, OrdinalClassifier, ThresholdClassifier


def rated(rows: int, columns: int, levels: int) -> tuple:
    frame = ratings(rows, columns, levels)
    return np.ascontiguousarray(frame[names(columns)]), frame["rating"].to_numpy()


def spells(rows: int, columns: int) -> tuple:
    frame = loans(rows, columns).astype({"event": bool})
    return frame[names(columns)], frame[["event", "time"]].to_records(index=False)


def ours(kind, **options):
    return lambda data, threads: kind(threads=threads, **options).fit(*data).coef_


def mord(model: str, same: bool = True) -> dict[str, Peer]:
    """mord has no proportional odds model, so its nearest is timed but not compared."""

    def run(data):
        fit = getattr(peer_module("mord"), model)(alpha=1).fit(*data)
        return fit.coef_ if same else None

    return {f"mord {model}": Peer(run, 5, once=True, rtol=1e-3)}


def scikit_survival(data):
    model = peer_module("sksurv.linear_model").CoxPHSurvivalAnalysis(ties="efron")
    return model.fit(*data).coef_


def classifier_races(rows: int, columns: int, levels: int) -> list[Race]:
    data, size = partial(rated, rows, columns, levels), f"{rows:,} x {columns}, {levels} levels"
    return [
        Race(f"OrdinalClassifier, {size}", data, ours(OrdinalClassifier, alpha=1),
             mord("LogisticIT", same=False)),
        Race(f"ThresholdClassifier all, {size}", data, ours(ThresholdClassifier),
             mord("LogisticAT")),
        Race(f"ThresholdClassifier immediate, {size}", data,
             ours(ThresholdClassifier, loss="immediate"), mord("LogisticIT")),
    ]  # fmt: skip


RACES = [
    *classifier_races(100_000, 8, 7),
    *classifier_races(2_000, 20, 17),
    Race(
        "ThresholdClassifier hinge, 100,000 x 8, 7 levels",
        partial(rated, 100_000, 8, 7),
        ours(ThresholdClassifier, margin="hinge"),
    ),
    Race(
        "CoxEstimator, 10,000 x 8",
        partial(spells, 10_000, 8),
        ours(CoxEstimator),
        {"scikit-survival": Peer(scikit_survival, 2, once=True)},
    ),
]
