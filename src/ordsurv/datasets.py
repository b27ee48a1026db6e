"""Seeded simulators of credit data, with the parameters that generated them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ordsurv._arrays import Floats
from ordsurv._design.columns import check_choice
from ordsurv._design.options import whole_number
from ordsurv._ordinal.links import COPULA_DF

__all__ = [
    "GRADES",
    "RATERS",
    "RATIOS",
    "FirmAccounts",
    "LoanBook",
    "RatingHistories",
    "RatingPanel",
    "firm_accounts",
    "latent_errors",
    "loan_book",
    "rating_histories",
    "rating_panel",
]

_DEFAULT = {"ltv": 2.0, "fico": -0.008, "unemployment": 0.15, "investor": 0.4}
_PREPAYMENT = {"ltv": -1.2, "fico": 0.003, "unemployment": -0.1, "investor": -0.2}
_TYPICAL_LOAN = {"ltv": 0.75, "fico": 710.0, "unemployment": 6.0, "investor": 0.0}

RATERS = ["sp", "moodys", "fitch"]
GRADES = ["CCC", "B", "BB", "BBB", "A", "AA"]
_SLOPES = {
    "size": 0.7,
    "leverage": -0.55,
    "profitability": 0.4,
    "coverage": 0.25,
    "volatility": -0.35,
}
RATIOS = list(_SLOPES)
_THRESHOLDS = np.array(
    [[-2.7, -1.3, -0.2, 0.9, 2.1], [-2.3, -0.9, 0.05, 1.05, 2.1], [-2.7, -1.4, -0.35, 0.75, 2.0]]
)
_COVERAGE = [0.9, 0.65, 0.35]
_PAIRS = [(0, 1), (0, 2), (1, 2)]
_SECTORS = {
    "consumer": [0.90, 0.87, 0.85],
    "energy": [0.85, 0.82, 0.80],
    "health": [0.78, 0.74, 0.70],
    "industrials": [0.88, 0.86, 0.82],
    "technology": [0.72, 0.66, 0.62],
    "utilities": [0.93, 0.91, 0.90],
}
_POOLED = [0.85, 0.80, 0.78]
_FIRST_YEAR = 2010
_LOGIT_SCALE = 1.8  # about the logistic's deviation, so that both links give like ratings


@dataclass(frozen=True)
class LoanBook:
    """`params` and `prepayment_params` are the true log hazard ratios of the two causes."""

    data: pd.DataFrame
    params: "pd.Series[float]"
    prepayment_params: "pd.Series[float]"


@dataclass(frozen=True)
class FirmAccounts:
    """`params` are the true effects on the notch, before it is rounded and clipped."""

    data: pd.DataFrame
    params: "pd.Series[float]"


@dataclass(frozen=True)
class RatingPanel:
    """`params` has the true values, named as by a fit with shared coefficients."""

    data: pd.DataFrame
    params: "pd.Series[float]"


@dataclass(frozen=True)
class RatingHistories:
    """`params` is the true generator: moves a year among the grades, best first, and default."""

    data: pd.DataFrame
    params: pd.DataFrame


def _read_sizes(**sizes: Any) -> list[int]:
    return [whole_number(name, size, 1) for name, size in sizes.items()]


def _relative_risk(frame: pd.DataFrame, params: dict[str, float]) -> Floats:
    centred = frame[list(params)].to_numpy(float) - list(_TYPICAL_LOAN.values())
    return np.exp(centred @ np.array(list(params.values())))


def loan_book(loans: int = 5000, *, quarters: int = 24, seed: int = 0) -> LoanBook:
    """Mortgages watched for up to `quarters`, with a row for each loan and quarter.

    Half were made before the watch began, and so enter late. `start` and `stop` are ages in
    months. `default` and `prepaid` flag how a row ends, and `cause` is 0, 1 or 2 for neither,
    default and prepayment. `ltv` and `unemployment` move with time; `fico`, `investor` and
    `region` do not, and `region` has no effect. Both causes have proportional hazards.
    """
    loans, quarters = _read_sizes(loans=loans, quarters=quarters)
    rng = np.random.default_rng(seed)
    made = rng.integers(-quarters, quarters, loans)
    spans = quarters - made.clip(0)
    loan = np.repeat(np.arange(loans), spans)
    first_rows = np.cumsum(spans) - spans
    quarter = made.clip(0)[loan] + np.arange(len(loan)) - first_rows[loan]
    age = 3.0 * (quarter - made[loan])
    slump = np.exp(-(((quarter - quarters / 2) / 4) ** 2))
    lent = rng.normal(0.8, 0.12, loans).clip(0.3, 1.1)[loan]
    frame = pd.DataFrame(
        {
            "loan": loan,
            "quarter": quarter,
            "start": age,
            "ltv": lent * 0.998**age * (1 + 0.25 * slump),
            "fico": rng.normal(710, 55, loans).clip(450, 850).round()[loan],
            "unemployment": 5 + 4 * slump,
            "investor": (rng.random(loans) < 0.15).astype(int)[loan],
            "region": rng.choice(["east", "north", "south", "west"], loans)[loan],
        }
    )

    # Monthly hazards, level within a quarter: defaults peak in the third year.
    default = 0.008 * (age + 3) / 30 * np.exp(-age / 30) + 0.001
    default *= _relative_risk(frame, _DEFAULT)
    either = default + 0.01 * (1 - np.exp(-(age + 3) / 12)) * _relative_risk(frame, _PREPAYMENT)
    wait = rng.exponential(1 / either)
    ends = wait < 3
    cause = np.where(ends, np.where(rng.random(len(loan)) < default / either, 1, 2), 0)
    frame.insert(3, "stop", age + wait.clip(1e-6, 3))
    frame["default"], frame["prepaid"] = (cause == 1).astype(int), (cause == 2).astype(int)
    frame["cause"] = cause
    ended_before = np.cumsum(ends) - ends
    frame = frame[ended_before == ended_before[first_rows][loan]].reset_index(drop=True)
    return LoanBook(frame, pd.Series(_DEFAULT, name="true"), pd.Series(_PREPAYMENT, name="true"))


def latent_errors(correlation: ArrayLike, rows: int, link: str = "probit", seed: int = 0) -> Floats:
    """Rows of the joint model's errors, for simulations of one's own design."""
    check_choice("link", link, ("probit", "logit"))
    matrix, rows = np.asarray(correlation, float), whole_number("rows", rows, 0)
    is_square = matrix.ndim == 2 and len(matrix) == matrix.shape[1]
    if not (is_square and np.allclose(matrix, matrix.T) and np.linalg.eigvalsh(matrix)[0] > 0):
        raise ValueError("correlation must be a symmetric, positive definite matrix")
    if not np.allclose(matrix.diagonal(), 1):
        raise ValueError("correlation must have ones on its diagonal")
    rng, root = np.random.default_rng(seed), np.linalg.cholesky(matrix)
    return _under_link(link, rng.standard_normal((rows, len(root))) @ root.T, rng)


def _under_link(link: str, normal: Floats, rng: np.random.Generator) -> Floats:
    if link == "probit":
        return normal
    from scipy.special import stdtr

    t = normal / np.sqrt(rng.chisquare(COPULA_DF, (len(normal), 1)) / COPULA_DF)
    return np.log(stdtr(COPULA_DF, t) / stdtr(COPULA_DF, -t))


def rating_panel(
    firms: int = 1000,
    *,
    years: int = 5,
    link: str = "probit",
    by_sector: bool = False,
    year_effects: bool = False,
    seed: int = 0,
) -> RatingPanel:
    """Firm-years rated by the three `RATERS` on the scale `GRADES`, from the `RATIOS`.

    Each agency skips some firms, and every firm has at least one. The agencies share their
    coefficients and differ in their thresholds. A firm's ratios and errors persist over its
    years, so honest standard errors need cluster="firm". `by_sector` gives each `sector` its own
    correlations, and `year_effects` makes standards tighten, as the terms of `C(year)`.
    """
    firms, years = _read_sizes(firms=firms, years=years)
    check_choice("link", link, ("probit", "logit"))
    rng = np.random.default_rng(seed)
    firm, year = np.divmod(np.arange(firms * years), years)
    sector = rng.integers(len(_SECTORS), size=firms)[firm]

    def persistent(columns: int, share: float) -> Floats:
        lasting = rng.standard_normal((firms, columns))[firm]
        return np.sqrt(share) * lasting + np.sqrt(1 - share) * rng.standard_normal(lasting.shape)

    correlations = {name: rho if by_sector else _POOLED for name, rho in _SECTORS.items()}
    matrices = [[[1, a, b], [a, 1, c], [b, c, 1]] for a, b, c in correlations.values()]
    x = persistent(len(RATIOS), 0.75)
    errors = np.einsum("nij,nj->ni", np.linalg.cholesky(matrices)[sector], persistent(3, 0.5))
    unit = _LOGIT_SCALE if link == "logit" else 1.0
    errors = _under_link(link, errors, rng)
    drift = np.linspace(0, -0.6 if year_effects else 0, years)
    latent = unit * (x @ np.array(list(_SLOPES.values())) + drift[year])[:, None] + errors
    grades = (latent[:, :, None] > unit * _THRESHOLDS).sum(axis=2)
    covers = rng.random((firms, 3)) < _COVERAGE
    covers[:, 0] |= ~covers.any(axis=1)

    frame = pd.DataFrame({"firm": firm, "year": _FIRST_YEAR + year})
    frame["sector"], frame[RATIOS] = np.array(list(_SECTORS))[sector], x
    true: dict[str, float] = {}
    for k, rater in enumerate(RATERS):
        codes = np.where(covers[firm, k], grades[:, k], -1)
        frame[rater] = pd.Categorical.from_codes(codes, pd.Index(GRADES), ordered=True)
        for (low, high), threshold in zip(pairwise(GRADES), _THRESHOLDS[k], strict=True):
            true[f"{rater}:{low}|{high}"] = unit * threshold
    true |= {name: unit * slope for name, slope in _SLOPES.items()}
    for later in range(1, years if year_effects else 0):
        true[f"C(year)[T.{_FIRST_YEAR + later}]"] = unit * drift[later]
    for number, (j, k) in enumerate(_PAIRS):
        for name, rho in correlations.items():
            true[f"corr({RATERS[j]},{RATERS[k]})" + (f"[{name}]" if by_sector else "")] = rho[
                number
            ]
    return RatingPanel(frame, pd.Series(true, name="true"))


def rating_histories(obligors: int = 2000, *, years: int = 10, seed: int = 0) -> RatingHistories:
    """A row for each rating action: the `obligor`, the `date` and the `rating`.

    Obligors are first rated in the first half of the `years`, which start in 2010. They then move
    among the `GRADES` as a Markov chain until they default ("D") or are withdrawn ("NR"). Some
    actions only affirm the rating.
    """
    obligors, years = _read_sizes(obligors=obligors, years=years)
    rng, live = np.random.default_rng(seed), len(GRADES)
    labels = [*GRADES[::-1], "D", "NR"]
    steps = np.arange(live + 1) - np.arange(live)[:, None]
    rates = np.where(steps > 0, 0.06 * 1.3 ** np.arange(live)[:, None], 0.05) / 8.0 ** (
        abs(steps) - 1
    )
    np.fill_diagonal(rates, 0.3)  # affirmations
    ladder = np.column_stack([rates, np.full(live, 0.05)]).cumsum(axis=1)

    obligor, state = np.arange(obligors), rng.binomial(live - 1, 0.5, obligors)
    time, actions = rng.uniform(0, years / 2, obligors), []
    while len(obligor):
        actions.append(pd.DataFrame({"obligor": obligor, "date": time, "rating": state}))
        rungs = ladder[state.clip(0, live - 1)]
        time = time + rng.exponential(1 / rungs[:, -1])
        goes_on = (state < live) & (time < years)
        state = (rng.random((len(state), 1)) * rungs[:, -1:] > rungs).sum(axis=1)
        obligor, time, state = obligor[goes_on], time[goes_on], state[goes_on]
    frame = pd.concat(actions).sort_values("obligor", kind="stable", ignore_index=True)
    frame["date"] = np.datetime64(f"{_FIRST_YEAR}-01-01") + (
        365.25 * frame["date"].to_numpy()
    ).astype("timedelta64[D]")
    frame["rating"] = np.array(labels, object)[frame["rating"]]
    true = np.vstack([rates, np.zeros(live + 1)])
    true -= np.diag(true.sum(axis=1))
    return RatingHistories(frame, pd.DataFrame(true, labels[:-1], labels[:-1]))


def firm_accounts(firms: int = 300, *, years: int = 3, seed: int = 0) -> FirmAccounts:
    """A row for each firm and year: its `sector`, accounts, market data and `rating`.

    The items have the names that `ordsurv.sklearn.RatingFeatures` reads, and `cash` has gaps.
    Part of a rating is the firm's own and lasts, so a split by row flatters a model.
    """
    firms, years = _read_sizes(firms=firms, years=years)
    rng, rows = np.random.default_rng(seed), firms * years

    def lasting(mean: float, deviation: float) -> Floats:
        own = rng.normal(size=firms).repeat(years)
        return mean + deviation * (0.95 * own + 0.3 * rng.normal(size=rows))

    sector = rng.integers(len(_SECTORS), size=firms).repeat(years)
    steps = rng.normal(0.04, 0.08, (firms, years + 5)).cumsum(axis=1)
    sales = np.exp(rng.normal(7.5, 1.3, (firms, 1)) + steps)
    ebitda = sales * (rng.normal(0.18, 0.07, (firms, 1)) + rng.normal(0, 0.02, sales.shape))
    frame = pd.DataFrame({"firm": np.arange(firms).repeat(years)})
    frame["year"] = _FIRST_YEAR + np.tile(np.arange(years), firms)
    frame["sector"] = np.array([*_SECTORS], object)[sector]
    for item, values in ("sales", sales), ("ebitda", ebitda):
        for ago in range(6):
            frame[f"{item}_{ago}" if ago else item] = values[:, 5 - ago : years + 5 - ago].ravel()
    frame["debt"] = frame["sales"] * np.exp(lasting(-0.7, 0.5))
    frame["interest_expense"] = frame["debt"] * np.exp(lasting(-3, 0.2))
    frame["cash"] = (frame["sales"] * np.exp(lasting(-2.5, 0.5))).mask(rng.random(rows) < 0.05)
    frame["free_cash_flow"] = frame["ebitda"] - frame["sales"] * lasting(0.1, 0.03)
    frame["market_cap"] = frame["sales"] * np.exp(lasting(0.2, 0.5))
    frame["equity_volatility"] = np.exp(lasting(-1.2, 0.3))
    true = pd.Series({"log_sales": -1.1, "ebitda_to_debt": -5.0, "equity_volatility": 12.0})
    drivers = [np.log(frame["sales"]), frame["ebitda"] / frame["debt"], frame["equity_volatility"]]
    notches = lasting(18, 1) - 0.4 * sector + true.to_numpy() @ np.array(drivers)
    letters = [f"{grade}{sign}" for grade in GRADES[::-1] for sign in ("+", "", "-")]
    frame["rating"] = np.array(["AAA", *letters], object)[
        notches.round().clip(1, 19).astype(int) - 1
    ]
    return FirmAccounts(frame, true.rename("true"))
