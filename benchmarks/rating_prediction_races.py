"""What a fitted rating model is asked, for one row and for many."""

from functools import cache, partial

from family_races import ORDERED, table
from inputs import names, panel, ratings, terms
from ordinal_races import AS_ORDERED, MVORD_FIT, statsmodels_fit
from races import Fitted, Peer, Race, RPeer

import ordsurv

COLUMNS, RATERS = names(8), ["y0", "y1", "y2"]
MODELS = {
    "ordinal": (ordsurv.ordinal, {}, f"clm(rating ~ {terms(8)}, data = d)"),
    "scale terms": (
        ordsurv.ordinal,
        {"scale": names(3)},
        f"clm(rating ~ {terms(8)}, scale = ~ {terms(3)}, data = d)",
    ),
    "sequential": (
        ordsurv.ordinal,
        {"family": "sequential"},
        f"vglm(rating ~ {terms(8)}, sratio(parallel = TRUE), data = d)",
    ),
    "adjacent": (
        ordsurv.ordinal,
        {"family": "adjacent"},
        f"vglm(rating ~ {terms(8)}, acat(parallel = TRUE), data = d)",
    ),
    "stereotype": (
        ordsurv.stereotype,
        {},
        f"rrvglm(rating ~ {terms(8)}, multinomial, data = d, Rank = 1)",
    ),
    "trend odds": (ordsurv.trend_odds, {"trend": names(2)}, None),
    "ordinal quantile": (ordsurv.ordinal_quantile, {}, None),
}


def resampled(fit, frame, rows: int) -> Fitted:
    return Fitted(fit, frame, frame.sample(rows, replace=True, random_state=0))


def fitted(title: str, rows: int) -> Fitted:
    (model, options, _), frame = MODELS[title], ratings(1000, 8, 7)
    return resampled(model(frame, outcome="rating", covariates=COLUMNS, **options), frame, rows)


@cache
def joint_fit():
    frame = panel(300)
    return frame, ordsurv.multivariate_ordinal(
        frame, outcomes=RATERS, covariates=names(13), coefficients="shared"
    )


def fitted_joint(rows: int) -> Fitted:
    frame, fit = joint_fit()
    return resampled(fit, frame, rows)


def fitted_clusters(rows: int) -> Fitted:
    frame = table(1000, 20)
    return resampled(
        ordsurv.ordinal_clusters(frame, columns=names(20), row_clusters=3), frame, rows
    )


def ask(method: str, *arguments):
    return lambda data, threads: getattr(data.fit, method)(data.new, *arguments)


def in_r(call: str | None) -> dict:
    if call is None:
        return {}
    if call.startswith("clm"):
        code = 'predict(f, new[1:8], type = "prob")$fit[1, ]'
        return {"R clm": RPeer("ordinal", code, f"{ORDERED}; f <- {call}", rtol=1e-3)}
    code = 'predict(f, new, type = "response")[1, ]'
    return {"R VGAM": RPeer("VGAM", code, f"{ORDERED}; f <- {call}", rtol=1e-2)}


def statsmodels(run, rtol: float | None = 1e-2) -> dict:
    def predict(fit, data):
        return run(fit.predict, data.new[COLUMNS].to_numpy())

    return {"statsmodels": Peer(predict, setup=lambda d: statsmodels_fit(d.rows), rtol=rtol)}


def one_rating_races(rows: int):
    for title, (_, _, call) in MODELS.items():
        count = min(rows, 2000) if title == "ordinal quantile" else rows  # it averages its draws
        peers = statsmodels(lambda predict, x: predict(x)) if title == "ordinal" else {}
        data = partial(fitted, title, count)
        yield Race(
            f"{title} predict_proba, {count:,}", data, ask("predict_proba"), peers | in_r(call)
        )
    data = partial(fitted, "ordinal", rows)
    peers = statsmodels(lambda predict, x: predict(x).argmax(axis=1), None)
    yield Race(f"ordinal predict, {rows:,}", data, ask("predict"), peers)
    peers = statsmodels(lambda predict, x: predict(x, which="linpred"))
    yield Race(f"ordinal linear_predictor, {rows:,}", data, ask("linear_predictor"), peers)
    data = partial(fitted_clusters, rows)
    yield Race(f"row clusters predict_proba, {rows:,} x 20", data, ask("predict_proba"))


EACH_LEVEL = (
    "y <- f$rho$y; "
    "p <- sapply(levels(y$y0), function(k) { y$y0[] <- k; joint_probabilities(f, y) })"
)


def joint_races(rows: int):
    """mvord predicts for the rows of its fit."""
    setup = f"{AS_ORDERED}; f <- {MVORD_FIT}"
    for method, arguments, call in [
        ("predict_proba", ["y0"], 'marginal_predict(f, type = "all.prob")[[1]][1]'),
        ("predict", [], 'length(marginal_predict(f, type = "class"))'),
        ("predict_joint", [], 'predict(f, type = "prob")[1]'),
        ("predict_conditional", ["y0"], f"{EACH_LEVEL}; (p / rowSums(p))[1, ]"),
    ]:
        peers = {"R mvord": RPeer("mvord", call, setup, rtol=None)} if rows == 300 else {}
        count = min(rows, 20_000) if method == "predict_conditional" else rows  # it integrates
        data = partial(fitted_joint, count)
        yield Race(f"joint {method}, {count:,}", data, ask(method, *arguments), peers)


def joint_table(title: str, ours) -> Race:
    return Race(f"joint {title}", joint_fit, lambda data, _: ours(data[1]), interfaces=False)


RACES = [
    *one_rating_races(1),
    *one_rating_races(200_000),
    *joint_races(1),
    *joint_races(300),
    *joint_races(200_000),
    joint_table("correlation", lambda fit: fit.correlation()),
    joint_table("threshold_gaps", lambda fit: fit.threshold_gaps("y0")),
]
