"""`ordsurv.credit` against SciPy, scikit-learn, R, and what users write in pandas."""

import math
from functools import partial

import numpy as np
import pandas as pd
from races import Peer, Race, RPeer, peer_module
from scipy.optimize import fsolve

from ordsurv import credit, datasets

GRADES = datasets.GRADES[::-1]
HISTORY = {"obligor": "obligor", "date": "date", "rating": "rating", "levels": GRADES}
HISTORY |= {"start": "2010-01-01", "end": "2020-01-01"}


def firms(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(rows)
    debt = rng.lognormal(6, 2, rows)
    columns = {"debt": debt, "rate": rng.uniform(0, 0.06, rows)}
    columns["equity"] = debt * rng.lognormal(0, 1.2, rows)
    return pd.DataFrame(columns | {"equity_volatility": rng.uniform(0.15, 1, rows)})


def solve_merton(data: pd.DataFrame, threads: int) -> tuple:
    result = credit.merton(**data, threads=threads)
    return result.assets, result.asset_volatility


def fsolve_loop(data: pd.DataFrame, sample: int) -> np.ndarray:
    """The first rows' assets. The equations use `math`, which is quicker here than SciPy."""

    def misses(logs: np.ndarray, call: float, volatility: float) -> tuple[float, float]:
        assets, s = math.exp(logs[0]), math.exp(logs[1])
        d1 = logs[0] / s + s / 2
        held, owed = assets * math.erfc(-d1 / 2**0.5) / 2, math.erfc((s - d1) / 2**0.5) / 2
        return (held - owed) / call - 1, s * held / (call * volatility) - 1

    found = []
    for debt, rate, equity, volatility in data[:sample].itertuples(index=False):
        call = equity / (strike := debt * math.exp(-rate))
        start = math.log1p(call), math.log(volatility * call / (1 + call))
        found.append(strike * math.exp(fsolve(misses, start, (call, volatility))[0]))
    return np.array(found)


def scores(rows: int, grades: bool = False) -> pd.DataFrame:
    rng = np.random.default_rng(rows)
    risk = rng.normal(size=rows)
    frame = pd.DataFrame({"default": (risk + rng.logistic(size=rows) > 3).astype(int)})
    return frame.assign(
        risk=np.round(3 * risk) if grades else risk, other=risk + rng.normal(size=rows)
    )


def power(data: pd.DataFrame, threads: int) -> list[float]:
    result = credit.power_curve(data, default="default", risk="risk")
    return [result.auc, result.standard_error / 2]


def histories(rows: int) -> pd.DataFrame:
    """Shuffled, with a tenth of the ratings in lower case and on watch."""
    frame = datasets.rating_histories(rows // 3).data[:rows]
    frame = frame.sample(frac=1, random_state=0, ignore_index=True)
    messy = {label: f"{label.lower()} *-" for label in [*GRADES, "D", "NR"]}
    return frame.assign(
        rating=frame["rating"].where(frame.index % 10 > 0, frame["rating"].map(messy))
    )


def pandas_sort(data: pd.DataFrame) -> None:
    data.sort_values(["obligor", "date"])


def statements(rows: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    rng, ends = np.random.default_rng(rows), pd.date_range("2000-12-31", periods=20, freq="YE")
    filed = pd.MultiIndex.from_product([range(rows // 100), ends], names=["firm", "end"])
    dates = ends[0] + pd.to_timedelta(rng.integers(100, 7000, rows), "D")
    asked = pd.DataFrame({"firm": rng.integers(rows // 100, size=rows), "date": dates})
    return asked, filed.to_frame(index=False).assign(sales=rng.random(len(filed)))


def merge_asof(data: tuple[pd.DataFrame, pd.DataFrame]) -> pd.Series:
    asked, filed = data
    filed = filed.assign(date=filed["end"] + pd.DateOffset(months=3)).sort_values("date")
    ordered = asked.sort_values("date")
    joined = pd.merge_asof(ordered, filed, on="date", by="firm").set_axis(ordered.index)
    fresh = joined["end"] >= joined["date"] - pd.DateOffset(months=18)
    return joined["sales"].where(fresh).sort_index()


def scenario(rows: int) -> pd.DataFrame:
    loan, age = np.divmod(np.arange(rows), 100)
    p, q = np.random.default_rng(rows).uniform(0, 0.02, (2, rows))
    return pd.DataFrame({"loan": loan, "start": age, "stop": age + 1, "p": p, "q": q})


def lifetime_in_pandas(data: pd.DataFrame) -> pd.Series:
    """The same four columns, with no check of the ages."""
    rows = data.sort_values(["loan", "start"])
    rows["survival"] = (1 - rows["p"] - rows["q"]).groupby(rows["loan"]).cumprod()
    before = rows.groupby("loan")["survival"].shift(fill_value=1)
    totals = rows[["p", "q"]].mul(before, axis=0).groupby(rows["loan"]).cumsum()
    return totals.sort_index()["p"]


DELONG = (
    "r <- roc(d$default, d$risk, direction = '<', levels = 0:1); "
    "c(auc(r), sqrt(var(r, method = 'delong')))"
)
PAIRED = (
    "r <- lapply(d[c('risk', 'other')], roc, response = d$default, direction = '<', levels = 0:1); "
    "roc.test(r[[1]], r[[2]], method = 'delong')$statistic"
)
AUC = Peer(lambda d: peer_module("sklearn.metrics").roc_auc_score(d["default"], d["risk"]), 2)
ONE_SORT = {"a pandas sort": Peer(pandas_sort, 0.5)}

RACES = [
    # The loop solves one row in 200, so a ratio of 1 against it is 200 times faster.
    Race(
        "Merton, 1,000,000",
        partial(firms, 1_000_000),
        solve_merton,
        {"fsolve on 1 row in 200": Peer(partial(fsolve_loop, sample=5000), 1)},
        large=True,
    ),
    Race(
        "Merton, 1,000",
        partial(firms, 1000),
        solve_merton,
        {"fsolve": Peer(partial(fsolve_loop, sample=1000), 2)},
    ),
    Race("power curve, 5,000,000", partial(scores, 5_000_000), power, {"roc_auc_score": AUC}),
    Race(
        "power curve, 5,000,000 in grades",
        partial(scores, 5_000_000, grades=True),
        power,
        {"roc_auc_score": AUC},
    ),
    *(
        Race(
            f"power curve, {rows:,}",
            partial(scores, rows),
            power,
            {"roc_auc_score": AUC, "R pROC": RPeer("pROC", DELONG, target=2)},
        )
        for rows in (1000, 500_000)
    ),
    Race(
        "paired power test, 500,000",
        partial(scores, 500_000),
        lambda data, _: credit.compare_power(data, default="default", risk=["risk", "other"]),
        {"R pROC": RPeer("pROC", PAIRED, target=2)},
        read=lambda test: np.array([test.difference / test.standard_error]),
    ),
    Race(
        "notch, 5,000,000",
        partial(histories, 5_000_000),
        lambda data, _: credit.notch(data["rating"]),
        ONE_SORT,
        read=lambda notches: notches.dropna().to_numpy(),
    ),
    Race(
        "cohort migration, 5,000,000",
        partial(histories, 5_000_000),
        lambda data, _: credit.cohort_migration(data, **HISTORY).matrix,
        ONE_SORT,
    ),
    Race(
        "duration migration, 5,000,000",
        partial(histories, 5_000_000),
        lambda data, _: credit.duration_migration(data, **HISTORY).generator,
        ONE_SORT,
    ),
    Race(
        "join statements, 1,000,000",
        partial(statements, 1_000_000),
        lambda data, _: credit.join_statements(*data, firm="firm", date="date", period_end="end")[
            "sales"
        ],
        {"merge_asof": Peer(merge_asof, 2)},
    ),
    Race(
        "lifetime PD, 2,000,000",
        partial(scenario, 2_000_000),
        lambda data, _: credit.lifetime_pd(data, "p", "q", loan="loan", entry="start", time="stop")[
            "cumulative_pd"
        ],
        {"pandas groupby": Peer(lifetime_in_pandas, 2)},
    ),
]
