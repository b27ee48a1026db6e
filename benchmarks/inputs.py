"""Seeded inputs of the shapes that the races use."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import zscore

from ordsurv.datasets import latent_errors

SPELL = {"time": "time", "event": "event"}
TIMES = [12, 24, 36, 48, 60]
R_TIMES = f"c({str(TIMES)[1:-1]})"


def names(count: int) -> list[str]:
    return [f"x{k}" for k in range(count)]


def terms(count: int) -> str:
    return " + ".join(names(count))


def surv_formula(columns: int, late: bool = False) -> str:
    return f"Surv({'entry, ' * late}time, event) ~ {terms(columns)}"


def covariates(rows: int, columns: int) -> tuple[pd.DataFrame, np.ndarray, np.random.Generator]:
    """Columns of mixed location and scale, their linear predictor, and the generator."""
    rng = np.random.default_rng([rows, columns])
    x = rng.standard_normal((columns, rows))
    eta = np.linspace(-1, 1, columns) @ x * 1.5 / np.sqrt(columns)
    x = x * rng.uniform(0.5, 3, (columns, 1)) + rng.normal(0, 2, (columns, 1))
    return pd.DataFrame(dict(zip(names(columns), x, strict=True))), eta, rng


def loans(rows: int, columns: int, monthly: bool = False) -> pd.DataFrame:
    frame, eta, rng = covariates(rows, columns)
    life, watch = 60 * (rng.exponential(size=rows) / np.exp(eta)) ** 0.8, rng.uniform(1, 120, rows)
    time, event = np.minimum(life, watch), (life < watch).astype(int)
    cause = event * (1 + (rng.random(rows) < 0.4))
    return frame.assign(time=np.ceil(time) if monthly else time, event=event, cause=cause, risk=eta)


def standardised(rows: int, columns: int) -> pd.DataFrame:
    frame = loans(rows, columns)
    x = frame[names(columns)]
    return pd.DataFrame({**frame, **(x - x.mean()) / x.std(ddof=0)})


def correlated(rows: int, columns: int) -> pd.DataFrame:
    """Standardised columns, each much like the last, of which one in seven matters."""
    rng = np.random.default_rng([rows, columns])
    x = lfilter([0.6], [1, -0.8], rng.standard_normal((columns, rows)), axis=0)
    x = zscore(x + rng.normal(0, 0.5, rows), axis=1)
    eta = zscore(rng.standard_normal(len(x[::7])) @ x[::7])
    life, watch = rng.exponential(np.exp(-eta)), rng.uniform(0, 1.5, rows)
    outcome = {"time": np.minimum(life, watch), "event": (life < watch).astype(int)}
    return pd.DataFrame(dict(zip(names(columns), x, strict=True)) | outcome)


def inspected(rows: int, columns: int) -> pd.DataFrame:
    """Loans seen once a quarter: an event lies in (time, upper]. R's open ends are gaps."""
    frame = loans(rows, columns)
    lower = np.where(frame["event"], frame["time"] // 3 * 3, frame["time"])
    upper = np.where(frame["event"], lower + 3, np.inf)
    ends = {"lo": np.where(lower > 0, lower, np.nan), "hi": np.where(frame["event"], upper, np.nan)}
    return frame.assign(time=lower, upper=upper, **ends)


def loan_years(rows: int) -> pd.DataFrame:
    """With few enough periods that each has events."""
    frame = loan_months(rows, 10)
    return frame.assign(
        time=frame["time"].clip(1, 72) // 12 if rows <= 5000 else frame["time"].clip(1, 60)
    )


def loan_months(rows: int, columns: int) -> pd.DataFrame:
    """A row for each loan and month; loans enter late and are watched for up to two years."""
    frame, eta, rng = covariates(rows, columns)
    event = rng.random(rows) < -np.expm1(-0.02 * np.exp(eta))
    first = np.r_[True, event[:-1] | (np.arange(1, rows) % 24 == 0)]
    loan = np.cumsum(first) - 1
    entry = rng.integers(0, 60, rows)[loan] + np.arange(rows) - np.flatnonzero(first)[loan]
    return frame.assign(loan=loan, entry=1.0 * entry, time=entry + 1.0, event=event.astype(int))


def ratings(rows: int, columns: int, levels: int) -> pd.DataFrame:
    frame, eta, rng = covariates(rows, columns)
    return frame.assign(rating=pd.qcut(eta + rng.logistic(size=rows), levels, labels=False))


def panel(rows: int, link: str = "probit", raters: int = 3, ratings: float = 1.8) -> pd.DataFrame:
    """13 ratios, 15 years and 8 sectors; 7 levels, and about `ratings` raters on each row."""
    frame, eta, rng = covariates(rows, 13)
    frame = (frame - frame.mean()) / frame.std()
    year, sector = rng.integers(15, size=rows), rng.integers(8, size=rows)
    latent = np.empty((rows, raters))
    for k, rho in enumerate(np.linspace(0.82, 0.94, 8)):
        matrix = rho + (1 - rho) * np.eye(raters)
        latent[sector == k] = latent_errors(matrix, int((sector == k).sum()), link, k)
    unit = 1.8 if link == "logit" else 1
    latent = latent / unit + (eta - 0.05 * year)[:, None] + np.linspace(0, 0.3, raters)
    rated = rng.random((rows, raters)) < (ratings - 1) / (raters - 1)
    rated[np.arange(rows), rng.integers(raters, size=rows)] = True
    grades = np.where(rated, 1 + np.digitize(latent, [-2.8, -1.2, 0, 1.1, 2, 2.7]), np.nan)
    return frame.assign(year=year, sector=sector, **{f"y{k}": grades[:, k] for k in range(raters)})
