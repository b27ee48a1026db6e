"""Ratings and firm data made ready for a fit, against pandas, statsmodels and scikit-learn."""

from functools import partial

import numpy as np
import pandas as pd
from credit_races import histories, pandas_sort
from inputs import covariates, names
from races import Call, Peer, Race, peer_module

from ordsurv import credit, datasets
from ordsurv.sklearn import RatingFeatures, RatioScaler, SectorRelative

RATIOS, AGENCIES = names(8), ["sp", "moodys", "fitch"]
ACTION = {"firm": "obligor", "date": "date", "agency": "agency", "rating": "rating"}
MARKET = {"stock_return": "stock", "market_return": "market", "market_cap": "cap"}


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


def actions(rows: int) -> pd.DataFrame:
    return histories(rows).assign(agency=np.random.default_rng(rows).choice(AGENCIES, rows))


def panel_in_pandas(data: pd.DataFrame) -> int:
    ordered = data.sort_values("date", kind="stable").assign(year=lambda d: d["date"].dt.year)
    return len(ordered.groupby(["obligor", "year", "agency"])["rating"].last().unstack())


def accounts(rows: int) -> pd.DataFrame:
    return datasets.firm_accounts(rows // 2, years=2).data


def ratios(rows: int) -> pd.DataFrame:
    """Skewed, with gaps, in twelve sectors."""
    frame, _, rng = covariates(rows, 8)
    frame = np.exp(frame / 3).mask(rng.random(frame.shape) < 0.05)
    return frame.assign(sector=rng.choice([f"sector {k}" for k in range(12)], rows))


def prepare_in_pandas(data: pd.DataFrame) -> pd.DataFrame:
    x = data[RATIOS].clip(upper=data[RATIOS].quantile(0.99), axis=1)
    x = x.fillna(x.groupby(data["sector"]).transform("median"))
    return (x - x.mean()) / x.std()


def scale_in_sklearn(data: pd.DataFrame) -> np.ndarray:
    steps = peer_module("sklearn.preprocessing")
    filled = (
        peer_module("sklearn.impute").SimpleImputer(strategy="median").fit_transform(data[RATIOS])
    )
    labels = steps.OneHotEncoder(sparse_output=False).fit_transform(data[["sector"]])
    return np.hstack([steps.PowerTransformer("box-cox").fit_transform(filled), labels])


def daily(firms: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Four years of trading days, and each firm at its last three year ends."""
    rng, days = np.random.default_rng(firms), pd.bdate_range("2016-01-01", "2019-12-31")
    frame = pd.MultiIndex.from_product([range(firms), days], names=["firm", "date"]).to_frame(False)
    market = np.tile(rng.normal(0, 0.01, len(days)), firms)
    stock = 1.2 * market + rng.normal(0, 0.02, len(frame))
    ends = [range(firms), pd.date_range("2017", periods=3, freq="YE")]
    asked = pd.MultiIndex.from_product(ends, names=["firm", "date"]).to_frame(False)
    return frame.assign(market=market, stock=stock, cap=5e9, total=4e13), asked


def market_measures(data: tuple, _) -> pd.Series:
    roles = {"firm": "firm", "date": "date", "market_total": "total", **MARKET}
    return credit.market_measures(data[0], at=data[1], **roles)["beta"]


def linregress_by_window(data: tuple) -> list[float]:
    regress, firms = peer_module("scipy.stats").linregress, dict([*data[0].groupby("firm")])
    slopes = []
    for firm, date in data[1].itertuples(index=False):
        own = firms[firm]
        window = slice(*own["date"].searchsorted([date - pd.Timedelta(days=365.25), date], "right"))
        slopes.append(regress(own["market"].values[window], own["stock"].values[window]).slope)
    return slopes


def numbers(result) -> np.ndarray:
    return pd.DataFrame(result).select_dtypes("number").to_numpy(float).ravel()


def races(rows: int):
    def race(title: str, data, ours, peers: dict | None = None, **more) -> Race:
        return Race(f"{title}, {rows:,}", partial(data, rows), ours, peers or {}, **more)

    for function in (credit.notch, credit.investment_grade, credit.letter_class):
        ours = partial(lambda function, d, _: function(d["rating"]), function)
        yield race(function.__name__, histories, ours, read=len)
    yield race(
        "rating_label", ratios, lambda d, _: credit.rating_label(np.full(rows, 9.5)), read=len
    )
    yield race(
        "rating_panel",
        actions,
        Call(credit.rating_panel, len, **ACTION),
        {"pandas groupby": Peer(panel_in_pandas)},
    )
    yield race(
        "co_ratings",
        lambda rows: datasets.rating_panel(rows // 5).data,
        lambda d, _: credit.co_ratings(d, list(datasets.RATERS)).to_numpy(),
        {"pandas value_counts": Peer(lambda d: d[list(datasets.RATERS)].notna().value_counts())},
    )
    yield race(
        "join_statements",
        statements,
        lambda d, _: credit.join_statements(*d, firm="firm", date="date", period_end="end")[
            "sales"
        ],
        {"merge_asof": Peer(merge_asof)},
    )
    yield race("financial_ratios", accounts, lambda d, _: credit.financial_ratios(d))
    yield race(
        "screen",
        ratios,
        Call(credit.screen, lambda found: found.removed, sector="sector", exclude="sector 3"),
    )
    yield race(
        "prepare and transform",
        ratios,
        lambda d, _: credit.prepare(d, RATIOS, "sector").transform(d),
        {"pandas": Peer(prepare_in_pandas)},
    )
    yield race(
        "RatioScaler",
        ratios,
        lambda d, _: RatioScaler("sector").fit_transform(d),
        {"scikit-learn's steps": Peer(scale_in_sklearn, once=rows > 1000, rtol=None)},
    )
    yield race(
        "SectorRelative",
        ratios,
        lambda d, _: SectorRelative("sector").fit_transform(d),
        {"pandas groupby": Peer(lambda d: d[RATIOS] / d.groupby("sector").transform("mean"))},
        read=numbers,
    )
    yield race(
        "RatingFeatures", accounts, lambda d, _: RatingFeatures().fit_transform(d), read=numbers
    )
    firms, peers = rows // 500, {"linregress": Peer(linregress_by_window)}
    yield Race(f"market_measures, {firms:,} firms", partial(daily, firms), market_measures, peers)


RACES = [
    *races(1000),
    *races(500_000),
    Race(
        "notch, 5,000,000",
        partial(histories, 5_000_000),
        lambda data, _: credit.notch(data["rating"]),
        {"a pandas sort": Peer(pandas_sort, 0.5, rtol=None)},
        interfaces=False,
    ),
    *(
        Race(f"datasets.{make.__name__}", lambda: None, lambda *_, make=make: len(make().data))
        for make in (
            datasets.loan_book,
            datasets.rating_panel,
            datasets.rating_histories,
            datasets.firm_accounts,
        )
    ),
]
