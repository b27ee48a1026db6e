"""`ordsurv.credit`'s measures of a model, and its splits, against scikit-learn, SciPy and R."""

from functools import partial

import numpy as np
import pandas as pd
from races import Call, Peer, Race, RPeer, peer_module
from scipy.special import expit
from scipy.stats import beta, binom

from ordsurv import credit

DELONG = (
    "r <- roc(d$default, d$risk, direction = '<', levels = 0:1); "
    "c(auc(r), sqrt(var(r, method = 'delong')))"
)
PAIRED = (
    "r <- lapply(d[c('risk', 'other')], roc, response = d$default, direction = '<', levels = 0:1); "
    "roc.test(r[[1]], r[[2]], method = 'delong')$statistic"
)
RANKED = {"default": "default", "risk": "risk"}


def scores(rows: int, grades: bool = False) -> pd.DataFrame:
    rng = np.random.default_rng(rows)
    risk = rng.normal(size=rows)
    frame = pd.DataFrame({"default": (risk + rng.logistic(size=rows) > 3).astype(int)})
    return frame.assign(
        risk=np.round(3 * risk) if grades else risk, other=risk + rng.normal(size=rows)
    )


def graded(rows: int) -> pd.DataFrame:
    frame = scores(rows)
    grade, guess = (np.round(3 * frame[x] + 10).clip(1, 20).astype(int) for x in ("risk", "other"))
    days = pd.to_timedelta(np.random.default_rng(0).integers(3650, size=rows), "D")
    more = {"firm": np.arange(rows) // 5, "date": pd.Timestamp("2010") + days}
    return frame.assign(p=expit(frame["risk"] - 3), grade=grade, guess=guess, **more)


def sklearn(module: str):
    return peer_module(f"sklearn.{module}")


def calibration_in_pandas(data: pd.DataFrame) -> pd.Series:
    table = data.groupby("grade").agg(n=("p", "size"), d=("default", "sum"), p=("p", "mean"))
    n, d, p = table.to_numpy().T
    brier = ((data["p"] - data["default"]) ** 2).mean()
    return np.r_[brier, binom.sf(d - 1, n, p), beta.cdf(p, d + 0.5, n - d + 0.5)]


def calibration(result: credit.Calibration) -> np.ndarray:
    return np.append(result.brier, result.table.to_numpy()[:, -2:].T)


def psi_in_numpy(data: pd.DataFrame) -> float:
    edges = np.r_[-np.inf, np.quantile(data["risk"], np.arange(1, 10) / 10), np.inf]
    before, now = (np.histogram(data[name], edges)[0] / len(data) for name in ("risk", "other"))
    return (now - before) @ np.log(now / before)


def isotonic(data: pd.DataFrame) -> np.ndarray:
    model = sklearn("isotonic").IsotonicRegression(y_min=1e-4, y_max=0.5, increasing=False)
    return model.fit(data["other"], 1 - data["default"]).predict([-1, 0, 1])


def edf(data, _):
    survived = 1 - np.asarray(data["default"])
    return credit.edf_map(distance=data["other"], default=survived).edf([-1, 0, 1])


def power_races(rows: int, grades: bool = False):
    data, size = partial(scores, rows, grades), f"{rows:,}{' in grades' * grades}"
    auc = Peer(lambda d: sklearn("metrics").roc_auc_score(d["default"], d["risk"]))
    yield Race(
        f"power curve, {size}",
        data,
        Call(credit.power_curve, lambda found: [found.auc, found.standard_error / 2], **RANKED),
        {"roc_auc_score": auc} | ({"R pROC": RPeer("pROC", DELONG)} if rows < 10**6 else {}),
    )
    if rows > 10**6:
        return
    yield Race(
        f"power curve's points, {size}",
        data,
        Call(credit.power_curve, lambda found: [len(found.curve), found.captured(0.1)], **RANKED),
        {
            "roc_curve": Peer(
                lambda d: sklearn("metrics").roc_curve(d["default"], d["risk"]), rtol=None
            )
        },
    )
    both = RANKED | {"risk": ["risk", "other"]}
    yield Race(
        f"paired power test, {size}",
        data,
        Call(credit.compare_power, lambda test: test.difference / test.standard_error, **both),
        {"R pROC": RPeer("pROC", PAIRED)},
    )


def other_races(rows: int):
    def race(title: str, ours, peers: dict, **more) -> Race:
        return Race(f"{title}, {rows:,}", partial(graded, rows), ours, peers, **more)

    yield race(
        "calibration",
        Call(credit.calibration, calibration, default="default", probability="p", grade="grade"),
        {"pandas and SciPy": Peer(calibration_in_pandas)},
    )
    yield race(
        "psi", lambda d, _: credit.psi(d["risk"], d["other"]).value, {"NumPy": Peer(psi_in_numpy)}
    )
    yield race(
        "misclassification",
        Call(
            credit.misclassification, lambda found: found.matrix, actual="grade", predicted="guess"
        ),
        {
            "confusion_matrix": Peer(
                lambda d: sklearn("metrics").confusion_matrix(d["grade"], d["guess"])
            )
        },
    )
    yield race("edf_map", edf, {"IsotonicRegression": Peer(isotonic)})
    yield race(
        "grouped_folds",
        Call(credit.grouped_folds, len, group="firm"),
        {
            "GroupKFold": Peer(
                lambda d: len([*sklearn("model_selection").GroupKFold().split(d, None, d["firm"])])
            )
        },
    )
    yield race(
        "out_of_time",
        Call(credit.out_of_time, len, date="date", cutoffs=["2016-01-01", "2018-01-01"]),
        {},
    )


RACES = [
    *power_races(1000),
    *power_races(500_000),
    *power_races(5_000_000),
    *power_races(5_000_000, grades=True),
    *other_races(1000),
    *other_races(1_000_000),
]
