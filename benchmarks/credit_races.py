"""Merton, migration and lifetime PD, against SciPy, R, and what users write in pandas."""

import math
from functools import partial

import numpy as np
import pandas as pd
from inputs import loans, names
from races import Call, Fitted, Peer, Race, RPeer
from scipy.linalg import expm, logm
from scipy.optimize import brentq, fsolve
from scipy.special import ndtr, ndtri
from scipy.stats import multivariate_normal

import ordsurv
from ordsurv import credit, datasets

GRADES = datasets.GRADES[::-1]
HISTORY = {"obligor": "obligor", "date": "date", "rating": "rating", "levels": GRADES}
HISTORY |= {"start": "2010-01-01", "end": "2020-01-01"}
TERMS = ["debt", "rate", "equity", "equity_volatility"]


def firms(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(rows)
    debt = rng.lognormal(6, 2, rows)
    columns = {"debt": debt, "rate": rng.uniform(0, 0.06, rows)}
    columns["equity"] = debt * rng.lognormal(0, 1.2, rows)
    return pd.DataFrame(columns | {"equity_volatility": rng.uniform(0.15, 1, rows)})


def solve_merton(data: pd.DataFrame, threads: int) -> tuple:
    result = credit.merton(*(data[name] for name in TERMS), threads=threads)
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


def histories(rows: int) -> pd.DataFrame:
    """Shuffled, with a tenth of the ratings in lower case and on watch."""
    frame = datasets.rating_histories(rows // 2).data[:rows]
    frame = frame.sample(frac=1, random_state=0, ignore_index=True)
    messy = {label: f"{label.lower()} *-" for label in [*GRADES, "D", "NR"]}
    return frame.assign(
        rating=frame["rating"].where(frame.index % 10 > 0, frame["rating"].map(messy))
    )


def pandas_sort(data: pd.DataFrame) -> pd.DataFrame:
    return data.sort_values(["obligor", "date"])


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


def fitted_scenario(rows: int) -> Fitted:
    fit = ordsurv.parametric(loans(5000, 8), time="time", event="event", covariates=names(8))
    return Fitted(fit, None, scenario(rows).join(loans(rows, 8)[names(8)]))


def weekly(rows: int) -> pd.DataFrame:
    equity = 100 * np.exp(np.random.default_rng(rows).normal(0, 0.04, rows).cumsum())
    return pd.DataFrame({"equity": equity, "debt": 2 * equity[::52].repeat(52)[:rows]})


def iterated_brentq(data: pd.DataFrame) -> float:
    def miss(assets: float, equity: float, strike: float, s: float) -> float:
        d1 = math.log(assets / strike) / s + s / 2
        return (
            assets * math.erfc(-d1 / 2**0.5) - strike * math.erfc((s - d1) / 2**0.5)
        ) / 2 - equity

    rows = [*zip(data["equity"], data["debt"] * math.exp(-0.03), strict=True)]
    assets, s = [e + k for e, k in rows], 0.0
    while abs(s - (s := np.diff(np.log(assets)).std(ddof=1) * 52**0.5)) > 1e-10:
        assets = [brentq(miss, e, 1.001 * (e + k), (e, k, s)) for e, k in rows]
    return s


def everything_in(result: credit.MertonResult) -> list:
    more = [
        "equity",
        "put",
        "debt_value",
        "spread",
        "kmv_distance",
        "hedge_ratio",
        "first_passage_pd",
    ]
    return [np.asarray(getattr(result, name)) for name in ["pd", "distance_to_default", *more]]


def published() -> pd.DataFrame:
    rates = datasets.rating_histories(1).params
    return pd.DataFrame(expm(rates.to_numpy()), rates.index, rates.columns).round(4)


def scipy_generator(table: pd.DataFrame) -> np.ndarray:
    rates = logm(table.to_numpy() / table.to_numpy().sum(axis=1, keepdims=True)).real.clip(0)
    return expm(5 * (rates - np.diag(rates.sum(axis=1))))


def scipy_joint(table: pd.DataFrame) -> np.ndarray:
    x, y = (ndtri(np.r_[0, row.cumsum() / row.sum()].clip(0, 1)) for row in table.to_numpy()[2:4])
    corners = np.stack(np.meshgrid(x.clip(-9, 9), y.clip(-9, 9), indexing="ij"), axis=-1)
    return np.diff(np.diff(multivariate_normal.cdf(corners, cov=[[1, 0.3], [0.3, 1]]), axis=0))


def for_msm(rows: int) -> pd.DataFrame:
    """In order, with no withdrawals, and with numbers that R can read."""
    frame = datasets.rating_histories(rows // 2).data.query("rating != 'NR'")[:rows]
    years = (pd.to_datetime(frame["date"]) - pd.Timestamp("2010")).dt.days / 365.25
    state = pd.Categorical(frame["rating"], [*GRADES, "D"]).codes + 1
    return frame.assign(years=years, state=state, subject=pd.factorize(frame["obligor"])[0])


def table_race(title: str, ours, peers: dict) -> Race:
    return Race(title, published, lambda table, _: ours(table), peers, interfaces=False)


def merton_races():
    # The loop solves one row in 200, so a ratio of 1 against it is 200 times faster.
    peers = {"fsolve on 1 row in 200": Peer(partial(fsolve_loop, sample=5000), 1)}
    yield Race("Merton, 1,000,000", partial(firms, 1_000_000), solve_merton, peers, large=True)
    for rows in (1, 1000):
        peers = {"fsolve": Peer(partial(fsolve_loop, sample=rows))}
        yield Race(f"Merton, {rows:,}", partial(firms, rows), solve_merton, peers)
    for title, then in [
        ("with nine measures", everything_in),
        ("with migration", lambda result: result.migration([0.001, 0.01, 0.1])),
    ]:
        yield Race(
            f"Merton {title}, 100,000",
            partial(firms, 100_000),
            lambda d, _, then=then: then(credit.merton(*(d[name] for name in TERMS), threads=1)),
        )
    terms = {"equity": "equity", "debt": "debt", "rate": 0.03, "periods_per_year": 52}
    for rows in (260, 10_000):
        yield Race(
            f"merton_series, {rows:,}",
            partial(weekly, rows),
            Call(credit.merton_series, lambda result: result.asset_volatility, **terms),
            {"brentq": Peer(iterated_brentq, once=rows > 1000)},
        )
    yield Race(
        "default_point, 1,000,000",
        partial(firms, 1_000_000),
        lambda d, _: credit.default_point(d["debt"], d["equity"]),
    )


def migration_races():
    cohort = Call(credit.cohort_migration, lambda found: found.matrix, **HISTORY)
    duration = Call(credit.duration_migration, lambda found: found.generator, **HISTORY)
    data, allowed = (
        partial(histories, 5_000_000),
        {"a pandas sort": Peer(pandas_sort, 0.5, rtol=None)},
    )
    yield Race("cohort migration, 5,000,000", data, cohort, allowed, interfaces=False)
    yield Race("duration migration, 5,000,000", data, duration, allowed, interfaces=False)
    crude = "crudeinits.msm(state ~ years, subject, rbind(1 - diag(7)[-7, ], 0), d)"
    for rows in (2000, 200_000):
        yield Race(f"cohort migration, {rows:,}", partial(histories, rows), cohort)
        peers = {"R msm": RPeer("msm", crude, rtol=None)}
        yield Race(f"duration migration, {rows:,}", partial(for_msm, rows), duration, peers)
    yield table_race(
        "generator and a transition",
        lambda table: credit.generator(table, method="diagonal").transition(5),
        {"SciPy": Peer(scipy_generator, rtol=1e-3)},
    )
    yield table_race(
        "joint_migration",
        lambda table: credit.joint_migration(table.iloc[2], table.iloc[3], 0.3).matrix,
        {"SciPy": Peer(scipy_joint, rtol=1e-3)},
    )
    yield table_race("asset_thresholds", lambda table: ndtr(credit.asset_thresholds(table)), {})
    yield table_race("remove_withdrawn", lambda t: credit.remove_withdrawn(t.assign(NR=0.1)), {})


def lifetime_races(rows: int):
    ages = {"loan": "loan", "entry": "start", "time": "stop"}
    yield Race(
        f"lifetime PD from chances, {rows:,}",
        partial(scenario, rows),
        lambda data, _: credit.lifetime_pd(data, "p", "q", **ages)["cumulative_pd"],
        {"pandas groupby": Peer(lifetime_in_pandas)},
    )
    yield Race(
        f"lifetime PD from a Weibull fit, {rows:,}",
        partial(fitted_scenario, rows),
        lambda data, _: credit.lifetime_pd(data.new, data.fit, **ages),
    )


RACES = [*merton_races(), *migration_races(), *lifetime_races(1000), *lifetime_races(2_000_000)]
