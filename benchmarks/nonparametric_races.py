"""Curves, tests, measures of accuracy, and the reshaping helpers."""

from functools import partial

import numpy as np
import pandas as pd
from cox_races import TIMES
from inputs import loans
from races import Peer, Race, RPeer, peer_module

import ordsurv

ROLES = {"time": "time", "event": "event"}


def book(rows: int) -> pd.DataFrame:
    return loans(rows, 2).assign(group=np.arange(rows) % 4, loan=np.arange(rows))


def at_times(curve, values):
    return np.asarray(values)[np.searchsorted(curve.time, TIMES, "right") - 1]


def kaplan_meier(frame, threads):
    """Like the peers' objects, the result already holds the whole curve and its errors."""
    return ordsurv.kaplan_meier(frame, threads=threads, **ROLES)


def kaplan_meier_peers(target: float) -> dict:
    def rust(frame):
        curve = peer_module("survival").survfit("Surv(time, event) ~ 1", frame)
        return at_times(curve, curve.surv)

    def lifelines(frame):
        return (
            peer_module("lifelines")
            .KaplanMeierFitter()
            .fit(frame["time"], frame["event"])
            .predict(TIMES)
        )

    def statsmodels(frame):
        curve = peer_module("statsmodels.duration.survfunc").SurvfuncRight(
            frame["time"], frame["event"]
        )
        return curve.surv_prob[np.searchsorted(curve.surv_times, TIMES, "right") - 1]

    return {
        "lifelines": Peer(lifelines, target),
        "Rust": Peer(rust, 2),
        "statsmodels": Peer(statsmodels, 2),
    }


def rust_concordance(frame):
    return (
        peer_module("survival")
        .concordance("Surv(time, event) ~ risk", data=frame, reverse=True)
        .concordance
    )


def incidence(frame):
    estimate = peer_module("sksurv.nonparametric").cumulative_incidence_competing_risks
    times, curves = estimate(frame["cause"].to_numpy(), frame["time"].to_numpy())
    return curves[1:, np.searchsorted(times, TIMES, "right") - 1].T


def logrank(frame):
    test = peer_module("statsmodels.duration.survfunc").survdiff
    return test(frame["time"], frame["event"], frame["group"])[0]


def scored(rows: int) -> tuple:
    frame = book(rows)
    outcome = peer_module("sksurv.util").Surv.from_dataframe("event", "time", frame)
    return frame, outcome, np.exp(-np.outer(np.exp(frame["risk"]), TIMES) / 60)


def dated(rows: int) -> pd.DataFrame:
    return book(rows).assign(made=0.0)


def history(frame: pd.DataFrame) -> pd.DataFrame:
    dates = np.tile(12.0 * np.arange(10), len(frame))
    return pd.DataFrame({"loan": frame["loan"].to_numpy().repeat(10), "date": dates, "ltv": dates})


def start_stop(frame, threads):
    roles = {"origin": "made", "end": "time", "event": "event", "date": "date", "loan": "loan"}
    return len(ordsurv.start_stop(frame, history(frame), **roles))


TMERGE = RPeer(
    "survival",
    "nrow(tmerge(tmerge(d, d, loan, ends = event(time, event)), h, loan, ltv = tdc(date, ltv)))",
    "h <- data.frame(loan = rep(d$loan, each = 10), date = 12 * 0:9, ltv = 12 * 0:9)",
    2,
)


def races(rows: int, large: bool):
    def size(large_rows: int) -> tuple:
        count = large_rows if large else rows
        return f"{count:,}", count

    label, count = size(1_000_000)
    yield Race(
        f"Kaplan-Meier, {label}",
        partial(book, count),
        kaplan_meier,
        kaplan_meier_peers(8 if large else 2),
        read=lambda curve: curve.survival(TIMES).to_numpy(),
    )
    label, count = size(500_000)
    yield Race(
        f"concordance, {label}",
        partial(book, count),
        lambda frame, threads: ordsurv.concordance(frame, risk="risk", threads=threads, **ROLES),
        {
            "Rust": Peer(rust_concordance, 10 if large else 2),
            "R": RPeer(
                "survival",
                "concordance(Surv(time, event) ~ risk, d, reverse = TRUE)$concordance",
                target=2,
            ),
        },
    )
    yield Race(
        f"cumulative incidence, {label}",
        partial(book, count),
        lambda frame, threads: (
            ordsurv.cumulative_incidence(frame, time="time", cause="cause", threads=threads)
            .incidence(TIMES)
            .to_numpy()
        ),
        {
            "scikit-survival": Peer(incidence, 2),
            "cmprsk": RPeer(
                "cmprsk",
                f"timepoints(cuminc(d$time, d$cause), c({str(TIMES)[1:-1]}))$est",
                target=2,
            ),
        },
    )
    yield Race(
        f"log-rank, {label}, 4 groups",
        partial(book, count),
        lambda frame, threads: (
            ordsurv.logrank(frame, by="group", threads=threads, **ROLES).statistic
        ),
        {
            "Rust": Peer(
                lambda f: peer_module("survival").survdiff("Surv(time, event) ~ group", f).chisq,
                2,
                rtol=1e-3,
            ),
            "statsmodels": Peer(logrank, 2),
        },
    )
    yield Race(
        f"Brier score, {label} x 5 times",
        partial(scored, count),
        lambda d, threads: ordsurv.brier_score(
            d[0], survival=d[2], times=TIMES, threads=threads, **ROLES
        ).to_numpy(),
        {
            "scikit-survival": Peer(
                lambda d: peer_module("sksurv.metrics").brier_score(d[1], d[1], d[2], TIMES)[1], 2
            )
        },
    )
    yield Race(
        f"time-dependent AUC, {label} x 5 times",
        partial(scored, count),
        lambda d, threads: ordsurv.time_dependent_auc(
            d[0], risk="risk", times=TIMES, threads=threads, **ROLES
        ).to_numpy(),
        {
            "scikit-survival": Peer(
                lambda d: peer_module("sksurv.metrics").cumulative_dynamic_auc(
                    d[1], d[1], d[0]["risk"], TIMES
                )[0],
                2,
            )
        },
    )
    label, count = size(100_000)
    yield Race(
        f"split_periods, {label} loans",
        partial(book, count),
        lambda frame, threads: len(ordsurv.split_periods(frame, width=12, **ROLES)),
        {
            "R": RPeer(
                "survival", "nrow(survSplit(Surv(time, event) ~ ., d, cut = 12 * 1:10))", target=2
            )
        },
    )
    yield Race(f"start_stop, {label} loans", partial(dated, count), start_stop, {"R": TMERGE})


RACES = [*races(1000, large=False), *races(1000, large=True)]
