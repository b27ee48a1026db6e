"""Curves, tests, measures of accuracy, and the reshaping helpers."""

from functools import partial

import numpy as np
import pandas as pd
from inputs import R_TIMES, SPELL, TIMES, loan_months, loans
from races import Call, Fitted, Peer, Race, RPeer, peer_module

import ordsurv

CAUSES = {"time": "time", "cause": "cause"}


def book(rows: int, monthly: bool = False) -> pd.DataFrame:
    return loans(rows, 2, monthly).assign(group=np.arange(rows) % 4, loan=np.arange(rows), made=0.0)


def as_is(result):
    return result


def arrays(frame: pd.DataFrame, *columns: str) -> list[np.ndarray]:
    return [frame[name].to_numpy() for name in columns]


def rust(module: str = ""):
    return peer_module(f"survival.{module}".rstrip("."))


def at_times(times, values):
    return np.asarray(values)[..., np.searchsorted(times, TIMES, "right") - 1]


def lifelines_curve(frame, **more):
    return peer_module("lifelines").KaplanMeierFitter().fit(frame["time"], frame["event"], **more)


def rust_curve(right: str = "1", late: bool = False, **more):
    formula = f"Surv({'entry, ' * late}time, event) ~ {right}"
    return lambda frame: rust().survfit(formula, frame, **more)


def statsmodels_curve(frame):
    kind = peer_module("statsmodels.duration.survfunc").SurvfuncRight
    curve = kind(frame["time"], frame["event"])
    return at_times(curve.surv_times, curve.surv_prob)


def kaplan_meier_races(rows: int):
    """Like the peers' objects, the result already holds the whole curve and its errors."""
    data, read = partial(book, rows), lambda curve: np.ravel(curve.survival(TIMES))
    peers = {
        "lifelines": Peer(lambda d: lifelines_curve(d).predict(TIMES), 8 if rows > 1000 else 2),
        "Rust": Peer(rust_curve(), rtol=None),
        "statsmodels": Peer(statsmodels_curve),
    }
    call = partial(Call, ordsurv.kaplan_meier, as_is, **SPELL)
    yield Race(f"Kaplan-Meier, {rows:,}", data, call(), peers, read=read)
    yield Race(
        f"Kaplan-Meier, {rows:,}, monthly", partial(book, rows, True), call(), peers, read=read
    )
    peers = {"Rust": Peer(rust_curve("group"), rtol=None)}
    yield Race(f"Kaplan-Meier, {rows:,}, 4 groups", data, call(by="group"), peers, read=read)
    peers = {"lifelines": Peer(lambda d: lifelines_curve(d, weights=d["weight"]).predict(TIMES))}
    yield Race(
        f"Kaplan-Meier, {rows:,}, weighted",
        lambda: book(rows).eval("weight = 1 + group"),
        call(weights="weight"),
        peers | {"Rust": Peer(rust_curve(weights="weight"), rtol=None)},
        read=read,
    )
    data, peers = partial(loan_months, rows, 2), {"Rust": Peer(rust_curve(late=True), rtol=None)}
    yield Race(f"Kaplan-Meier, {rows:,} start-stop", data, call(entry="entry"), peers, read=read)


def curve_races(rows: int):
    def data() -> Fitted:
        return Fitted(ordsurv.kaplan_meier(frame := book(rows), **SPELL), frame, None)

    def race(title: str, ours, **theirs) -> Race:
        fits = {"Rust": rust_curve(), "lifelines": lifelines_curve}
        peers = {
            name: Peer(lambda fit, _, run=run: run(fit), setup=lambda d, k=name: fits[k](d.rows))
            for name, run in theirs.items()
        }
        return Race(f"Kaplan-Meier {title}, {rows:,}", data, lambda d, _: ours(d.fit), peers)

    def summary(part: str, **options):
        return lambda fit: getattr(rust("r").summary_survfit(fit, **options), part)

    for method, part in [
        ("survival", "surv"),
        ("standard_error", "std_err"),
        ("cumulative_hazard", "cumhaz"),
        ("at_risk", "n_risk"),
    ]:
        more = {"lifelines": lambda fit: fit.predict(TIMES)} if part == "surv" else {}
        yield race(
            method,
            lambda fit, k=method: getattr(fit, k)(TIMES),
            Rust=summary(part, times=TIMES),
            **more,
        )
    # The peer finds the bounds as it fits.
    yield Race(
        f"Kaplan-Meier with its table, {rows:,}",
        partial(book, rows),
        Call(ordsurv.kaplan_meier, lambda curve: curve.table().to_numpy()[:, 2], **SPELL),
        {"Rust": Peer(lambda frame: summary("surv")(rust_curve()(frame))[:100])},
    )
    yield race("median", lambda fit: fit.median)


def rust_concordance(frame):
    return rust().concordance("Surv(time, event) ~ risk", data=frame, reverse=True).concordance


def sksurv_incidence(frame):
    estimate = peer_module("sksurv.nonparametric").cumulative_incidence_competing_risks
    times, curves = estimate(*arrays(frame, "cause", "time"))
    return at_times(times, curves[1:]).T


def rust_incidence(frame):
    estimate = partial(rust().regression.competing_risks_cif, *arrays(frame, "time", "cause"))
    return np.array([at_times(curve.times, curve.cif) for curve in map(estimate, (1, 2))]).T


def statsmodels_logrank(frame):
    test = peer_module("statsmodels.duration.survfunc").survdiff
    return test(frame["time"], frame["event"], frame["group"])[0]


def comparison_races(rows: int):
    data, large = partial(book, rows), rows > 1000
    in_r = "concordance(Surv(time, event) ~ risk, d, reverse = TRUE)$concordance"
    yield Race(
        f"concordance, {rows:,}",
        data,
        Call(ordsurv.concordance, as_is, risk="risk", **SPELL),
        {
            "Rust": Peer(rust_concordance, 10 if large else 2),
            "R": RPeer("survival", in_r, once=large),
        },
    )
    yield Race(
        f"cumulative incidence, {rows:,}",
        data,
        Call(ordsurv.cumulative_incidence, lambda curves: curves.incidence(TIMES), **CAUSES),
        {
            "Rust": Peer(rust_incidence),
            "scikit-survival": Peer(sksurv_incidence, once=large),
            "cmprsk": RPeer("cmprsk", f"timepoints(cuminc(d$time, d$cause), {R_TIMES})$est"),
        },
    )
    yield Race(
        f"log-rank, {rows:,}, 4 groups",
        data,
        Call(ordsurv.logrank, lambda test: test.statistic, by="group", **SPELL),
        {
            "Rust": Peer(
                lambda d: rust().survdiff("Surv(time, event) ~ group", d).chisq, rtol=1e-3
            ),
            "statsmodels": Peer(statsmodels_logrank),
        },
    )


def scored(rows: int) -> tuple:
    frame = book(rows)
    return frame, np.exp(-np.outer(np.exp(frame["risk"]), TIMES) / 60)


def sksurv_metric(name: str, read, column) -> Peer:
    def outcome(data):
        return peer_module("sksurv.util").Surv.from_dataframe("event", "time", data[0])

    def run(y, data):
        return getattr(peer_module("sksurv.metrics"), name)(y, y, column(data), TIMES)[read]

    return Peer(run, setup=outcome)


def accuracy_races(rows: int):
    def rust_brier(data):
        failed = np.ascontiguousarray(1 - data[1].T)
        return rust().validation.brier(*arrays(data[0], "time", "event"), TIMES, failed).brier

    def rust_auc(data):
        given = arrays(data[0], "time", "event", "risk")
        return rust().validation.cumulative_dynamic_auc(*given, TIMES).auc

    given = SPELL | {"times": TIMES}
    yield Race(
        f"Brier score, {rows:,} x 5 times",
        partial(scored, rows),
        lambda d, threads: ordsurv.brier_score(d[0], survival=d[1], threads=threads, **given),
        {
            "Rust": Peer(rust_brier),
            "scikit-survival": sksurv_metric("brier_score", 1, lambda d: d[1]),
        },
    )
    yield Race(
        f"time-dependent AUC, {rows:,} x 5 times",
        partial(scored, rows),
        lambda d, threads: ordsurv.time_dependent_auc(d[0], risk="risk", threads=threads, **given),
        {
            "Rust": Peer(rust_auc),
            "scikit-survival": sksurv_metric("cumulative_dynamic_auc", 0, lambda d: d[0]["risk"]),
        },
    )
    for title, function, predictions, metric in [
        ("Brier score", ordsurv.brier_score, lambda x: {"survival": 1 - x["chance"]}, "Brier"),
        ("time-dependent AUC", ordsurv.time_dependent_auc, lambda x: {"risk": "chance"}, "AUC"),
    ]:
        call = (
            f"Score(list(d$chance), Hist(time, cause) ~ 1, d, metrics = '{metric}', times = 24, "
            f"cause = 1, null.model = FALSE, se.fit = FALSE)${metric}$score${metric}"
        )
        yield Race(
            f"{title} of one cause, {rows:,}",
            lambda: book(rows).eval("chance = 0.4 / (1 + exp(-risk))"),
            lambda d, threads, function=function, predictions=predictions: function(
                d, of=1, times=24, threads=threads, **predictions(d), **CAUSES
            ),
            {
                "riskRegression": RPeer(
                    "riskRegression", call, "library(prodlim); library(survival)"
                )
            },
        )


def with_history(rows: int) -> Fitted:
    """R's peer reads the two frames as `d` and `new`."""
    dates = np.tile(12.0 * np.arange(10), rows)
    history = pd.DataFrame({"loan": np.arange(rows).repeat(10), "date": dates, "ltv": dates})
    return Fitted(None, book(rows), history)


def start_stop(data: Fitted, _):
    roles = {"origin": "made", "end": "time", "event": "event", "date": "date", "loan": "loan"}
    return len(ordsurv.start_stop(data.rows, data.new, **roles))


def rust_tmerge(data: Fitted):
    r = rust("r")
    spells = r.tmerge(data.rows, data.rows, "loan", ends=r.event("time", "event"))
    return len(r.tmerge(spells, data.new, "loan", ltv=r.tdc("date", "ltv"))["loan"])


def rust_split(frame):
    return len(rust().survSplit("Surv(time, event) ~ .", frame, cut=[*range(12, 121, 12)])["time"])


def reshaping_races(rows: int):
    split = "nrow(survSplit(Surv(time, event) ~ ., d, cut = 12 * 1:10))"
    yield Race(
        f"split_periods, {rows:,} loans",
        partial(book, rows),
        Call(ordsurv.split_periods, len, width=12, **SPELL),
        {"Rust": Peer(rust_split), "R": RPeer("survival", split)},
    )
    spells = "tmerge(d, d, loan, ends = event(time, event))"
    merge = f"nrow(tmerge({spells}, new, loan, ltv = tdc(date, ltv)))"
    yield Race(
        f"start_stop, {rows:,} loans",
        partial(with_history, rows),
        start_stop,
        {
            "Rust": Peer(rust_tmerge, once=rows > 1000),
            "R": RPeer("survival", merge, once=rows > 1000),
        },
    )


RACES = [
    race
    for races, large in [
        (kaplan_meier_races, 1_000_000),
        (curve_races, 200_000),
        (comparison_races, 500_000),
        (accuracy_races, 500_000),
        (reshaping_races, 100_000),
    ]
    for rows in (1000, large)
    for race in races(rows)
]
