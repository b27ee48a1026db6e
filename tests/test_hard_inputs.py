"""Every public model on awkward data: the result of clean data, or a clear refusal."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import dask.dataframe as dd
import models
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import COLUMNS, assert_same_fit, criterion, make_frame
from models import MODELS, SPELL, SUMMARIES
from numpy.testing import assert_allclose, assert_array_equal

import ordsurv
from ordsurv import credit
from ordsurv._engine import blocks

# ---- Scale ----


@pytest.mark.parametrize(("scale", "shift"), [(1e12, 0), (1e-12, 0), (1, 1e7)])
def test_rescaled_columns(model, frame, scale, shift):
    moved = frame.assign(a=frame["a"] * scale + shift)
    fit, plain = model(moved), model(frame)
    assert fit.params["a"] * scale == pytest.approx(plain.params["a"], rel=1e-6)
    assert fit.bse["a"] * scale == pytest.approx(plain.bse["a"], rel=1e-6)
    assert_allclose(model.predict(fit, moved), model.predict(plain, frame), 1e-6)


@pytest.mark.parametrize("unit", [2_629_800, 2.6298e15, 1e-9])
@pytest.mark.parametrize("name", ["cox", "weibull", "gengamma", "gompertz", "spline", "fine_gray"])
def test_times_in_any_unit(name, frame, unit):
    fit = MODELS[name](frame.assign(month=frame["month"] * unit, entry=frame["entry"] * unit))
    assert_allclose(fit.summary().loc[COLUMNS], MODELS[name](frame).summary().loc[COLUMNS], 1e-5)


@pytest.mark.parametrize("wild", [1e9, -1e9])
def test_one_wild_ratio(model, frame, wild):
    fit = model(frame.assign(c=frame["c"].mask(frame.index == 3, wild)))
    assert fit.converged
    assert np.isfinite(fit.summary()).all(axis=None)


def test_a_wide_offset_is_not_taken_for_separation(model, frame):
    assert model(frame.assign(known=100 * frame["known"]), offset="known").converged


@pytest.mark.parametrize("formula", ["x + I(x ** 2)", "x * y", "I(x ** -1)", "I(p + q)"])
def test_whole_numbers_and_flags_in_formulas_act_as_numbers(model, frame, formula):
    whole = {"x": (frame["firm"] + 1) * 10**9, "y": (frame["count"] + 1) * 10**10}
    frame = frame.assign(**whole, p=frame["a"] > 0, q=frame["b"] > 0)
    floats = frame.astype(dict.fromkeys("xypq", float))
    formula = f"a + {formula}"
    assert_same_fit(model(frame, covariates=formula), model(floats, covariates=formula), 1e-12)


def test_flags_stay_flags_under_logic(frame):
    frame = frame.assign(p=frame["a"] > 0, q=1 * (frame["b"] > 0))
    both = MODELS["cox"](frame.assign(x=~frame["p"] & (frame["b"] > 0)), covariates=["x"])
    assert MODELS["cox"](frame, covariates="I(~p & q)").loglik == pytest.approx(both.loglik)


@pytest.mark.parametrize("formula", ["I(a - a.mean())", "a.rank()", "I(scale(a) * scale(a))"])
def test_a_formula_that_mixes_rows_does_not_predict(model, frame, formula):
    fit = model(frame, covariates=f"b + {formula}")
    with pytest.raises(ValueError, match="depend on the other rows"):
        model.predict(fit, frame[:5])


# ---- Frames ----


def read_only(frame):
    columns = {name: np.repeat(frame[name].to_numpy(), 2)[::2] for name in frame}
    for column in columns.values():
        column.flags.writeable = False
    return columns


FORMS = {
    "polars": pl.from_pandas,
    "polars_categorical": lambda f: pl.from_pandas(f).cast(
        {"region": pl.Categorical, "r1": pl.Int8}
    ),
    "arrow": pa.Table.from_pandas,
    "lists": lambda f: f.to_dict("list"),
    "strided": read_only,
    "nullable": lambda f: f.convert_dtypes(),
    "arrow_backed": lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda f: f.astype(object),
    "narrow": lambda f: f.astype(
        {"a": "float32", "b": "int8", "event": bool, "r0": "uint16", "c": ">f8"}
    ),
    "decimal": lambda f: f.assign(a=f["a"].map(Decimal)),
    "categorical": lambda f: f.astype(
        {"region": pd.CategoricalDtype(["east", "far", "north", "west"]), "firm": "category"}
    ),
    "arrow_dictionary": lambda f: pa.Table.from_pandas(f.astype({"region": "category"})).to_pandas(
        types_mapper=pd.ArrowDtype
    ),
    "sparse": lambda f: f.assign(a=pd.arrays.SparseArray(f["a"])),
    "durations": lambda f: f.assign(month=pd.to_timedelta(f["month"], "D")),
    "repeated_index": lambda f: f.set_axis([7] * len(f)),
    "odd_index": lambda f: f.set_index([f["region"].rename("x"), f["firm"].rename("y")]),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize(
    "covariates", [[*COLUMNS, "region"], "a * b + c + region"], ids=["list", "formula"]
)
def test_frames_as_people_have_them(model, frame, form, covariates):
    frame = frame.assign(a=frame["a"].astype("float32").astype(float), b=frame["b"].round())
    options = {"covariates": covariates, "cluster": "firm"}
    fit, plain = model(form(frame), **options), model(frame, **options)
    assert_same_fit(fit, plain, 1e-12)
    assert_allclose(model.predict(fit, form(frame)), model.predict(plain, frame), 1e-12)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("summary", SUMMARIES.values(), ids=SUMMARIES)
def test_summaries_of_frames_as_people_have_them(summary, frame, form):
    frame = frame.assign(a=frame["a"].astype("float32").astype(float))
    shuffled = form(frame.sample(frac=1, random_state=0))
    assert_allclose(summary.read(summary(shuffled)), summary.read(summary(frame)), 1e-12)


@pytest.mark.parametrize("narrow", [["month"], ["entry"], ["month", "entry"]])
def test_float32_ages_keep_their_ties(frame, narrow):
    years = frame.assign(month=frame["month"] / 12, entry=frame["entry"] / 12)
    stored, ages = years.astype(dict.fromkeys(narrow, "float32")), np.arange(40) / 12
    fit, plain = MODELS["cox"](stored), MODELS["cox"](years)
    assert_same_fit(fit, plain)
    assert_allclose(fit.predict_survival(frame, ages), plain.predict_survival(frame, ages))
    curves = [ordsurv.kaplan_meier(data, **SPELL).table(ages) for data in (stored, years)]
    assert_allclose(*curves)


# ---- Refusals and identification ----


def unmarked_nan(column):
    values = pa.array(column.mask(column.index == 3).to_numpy(), from_pandas=False)
    return pd.arrays.ArrowExtensionArray(values)


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        (lambda f: 2.5, {}, "'c' is constant"),
        (lambda f: np.where(f["a"] > 0, 0.3, 0.1 + 0.2), {}, "'c' is constant"),
        (lambda f: "same", {}, "'c' is constant"),
        (lambda f: 3 * f["a"] - f["b"] + 100, {}, "'c' is constant or a combination"),
        (lambda f: f["c"].mask(f.index == 3, np.inf), {}, "'c' is infinite in 1 row"),
        (lambda f: f["c"].mask(f.index == 3, 1e200), {}, "'c' holds values too large"),
        (lambda f: f["c"].map("{:.1%}".format), {}, "'c' holds numbers stored as text"),
        (
            lambda f: f["c"].astype(object).mask(f.index == 3, "n/a"),
            {},
            "'c' must hold numbers, not 'n/a'",
        ),
        (lambda f: "L" + f.index.astype(str), {}, "'c' has 300 levels"),
        (lambda f: (1e4 * f["c"]).map("{:,.1f}".format), {}, "'c' holds numbers stored as text"),
        (lambda f: f["c"].map("{:.0f} €".format), {}, "'c' holds numbers stored as text"),
        (lambda f: f["firm"].map("20{:02}-06-30".format), {}, "'c' holds dates stored as text"),
        (lambda f: [[1]] * len(f), {}, "'c' must hold numbers"),
        (lambda f: f["c"] * 1e-200, {}, "'c' varies by about"),
        (lambda f: f["c"] * 1e200, {}, "'c' varies by about"),
        (lambda f: f["weight"] * 1e300, {"weights": "c"}, "'c' reaches"),
        (lambda f: unmarked_nan(f["weight"]), {"weights": "c"}, "'c' is missing in 1 row"),
        (lambda f: f.index * 0.5, {"covariates": "C(c)"}, "'c' has 300 levels"),
        (lambda f: f["c"], {"covariates": "(a + b + c) ** 30"}, "more than 100,000 terms"),
        (lambda f: pd.Timestamp("2020-01-01"), {}, "'c' holds dates"),
        (lambda f: f["c"], {"covariates": "np.log(c)"}, r"'np.log\(c\)' is undefined"),
        (lambda f: f["c"], {"covariates": "np.log(firms)"}, "'firms'; did you mean 'firm'"),
        (lambda f: f["c"], {"covariates": "C(region, levels=['east', 'north'])"}, "out 'west'"),
        (lambda f: f["c"], {"covariates": "r0 ~ a"}, "right-hand side"),
        (lambda f: f["c"], {"covariates": "a + (b"}, "cannot read the formula"),
        (lambda f: f["c"], {"covariates": ["a", "a"]}, "'a' twice"),
        (lambda f: f["c"], {"weights": "c"}, "'c' is negative"),
        (lambda f: f["c"].abs(), {"counts": "c"}, "'c' is not a whole number"),
        (lambda f: 0, {"counts": "c"}, "no rows"),
        (lambda f: 1, {"cluster": "c", "covariates": ["a"]}, "'c' has one cluster"),
        (lambda f: f["c"], {"threads": 0}, "threads"),
        (lambda f: f["c"], {"missing": "ignore"}, "missing must be one of"),
    ],
)
def test_bad_input(model, frame, column, options, message):
    with pytest.raises(ValueError, match=message):
        model(frame.assign(c=column), **options)


def test_a_lazy_frame_is_not_computed_quietly(model, frame):
    with pytest.raises(TypeError, match="lazy"):
        model(pl.from_pandas(frame).lazy())


@pytest.mark.parametrize("size", [1, 1e8])
def test_separation_by_two_columns_together(model, frame, size):
    frame = frame.assign(
        before=size * frame["known"], after=size * (frame["known"] + model.separator(frame))
    )
    with pytest.warns(ordsurv.ConvergenceWarning, match="exists for 'before', 'after',") as caught:
        fit = model(frame, covariates=[*COLUMNS, "before", "after"], cluster="firm")
    assert caught[0].filename == models.__file__
    assert not fit.converged
    assert not fit.summary().isna().any(axis=None)
    assert "NOT CONVERGED" in str(fit)


@pytest.mark.parametrize("summary", SUMMARIES.values(), ids=SUMMARIES)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: {"month": f["month"].mask(f.index == 3)}, "'month' is missing in 1 row"),
        (lambda f: {"month": unmarked_nan(f["month"])}, "'month' is missing in 1 row"),
        (lambda f: {"month": pd.Timestamp("2020-01-01")}, "'month' holds dates"),
        (lambda f: {"month": f["month"].astype(str)}, "'month' must hold numbers"),
        (lambda f: {"entry": f["month"]}, "'entry' is not before 'month'"),
        (lambda f: {"event": 0, "cause": 0}, "has no events"),
    ],
)
def test_summaries_refuse_bad_input(summary, frame, change, message):
    with pytest.raises(ValueError, match=message):
        summary(frame.assign(**change(frame)))


def test_nearly_separated_data_converge(model, frame):
    marked = model.separator(frame)
    marked[(~marked & (frame["cause"] == 1) & (frame["r0"] == 2)).idxmax()] = True
    fit = model(frame.assign(z=marked), covariates=[*COLUMNS, "z"])
    assert fit.converged
    assert np.isfinite(fit.bse["z"])


# ---- Limits, threads and processes ----


def test_too_many_parameters_are_refused(model):
    frame = make_frame(6000)
    names = [f"z{k}" for k in range(5)]
    frame[names] = (np.arange(6000)[:, None] // [1, 2, 3, 4, 5] % 1000).astype(str)
    with pytest.raises(ValueError, match="parameters; the limit is 4,000"):
        model(frame.astype(dict.fromkeys(names, "category")), covariates=names)


def test_fits_from_several_threads_leave_the_data_alone(model, frame):
    before = frame.copy()
    with ThreadPoolExecutor(3) as pool:
        fits = list(pool.map(lambda _: model(frame, weights="weight", offset="known"), range(6)))
    assert len({criterion(fit) for fit in fits}) == 1
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fits_after_a_fork(model):
    frame, context = make_frame(40_000), multiprocessing.get_context("fork")
    expected, (receiver, sender) = model(frame, threads=2).params, context.Pipe()
    child = context.Process(target=lambda: sender.send(model(frame, threads=2).params), daemon=True)
    child.start()
    assert receiver.poll(120), "the child hangs"
    assert_array_equal(receiver.recv(), expected)
    child.join()


def test_an_interrupt_stops_the_other_threads(model, monkeypatch):
    stream = blocks.Workers._stream

    def interrupted(self, task, jobs):
        yield next(stream(self, task, jobs))
        raise KeyboardInterrupt

    frame, threads = make_frame(40_000), threading.active_count()
    with monkeypatch.context() as patch:
        patch.setattr(blocks.Workers, "_stream", interrupted)
        with pytest.raises(KeyboardInterrupt):
            model(frame, threads=2)
    assert threading.active_count() == threads
    assert model(frame, threads=2).converged


@pytest.mark.parametrize("form", [pd.DataFrame, lambda frame: dd.from_pandas(frame, 2)])
def test_float32_events_keep_their_pieces(frame, form):
    years = frame.assign(month=frame["month"] / 12)
    options = {"time": "month", "event": "event", "breaks": np.array([4, 7, 8, 14]) / 12}
    exact = ordsurv.parametric(years, dist="piecewise", **options)
    stored = form(years.astype({"month": "float32"}))
    assert_allclose(
        ordsurv.parametric(stored, dist="piecewise", **options).params, exact.params, 1e-6
    )


@pytest.mark.parametrize("censored", ["0", [0, 2]])
def test_a_censoring_code_that_no_number_could_equal(frame, censored):
    with pytest.raises(ValueError, match="'cause' has no value"):
        ordsurv.cumulative_incidence(frame, time="time", cause="cause", censored=censored)


@pytest.mark.parametrize("formula", ["C(vintage) + np.exp(a)", "b + a:C(vintage)"])
@pytest.mark.parametrize("dates", [pd.period_range, pd.date_range])
def test_dates_as_levels_in_any_formula(frame, dates, formula, tmp_path):
    numbered = frame.assign(vintage=np.arange(len(frame)) % 3)
    dated = frame.assign(vintage=dates("2020-01-01", periods=3, freq="D")[numbered["vintage"]])
    fits = [
        ordsurv.cox(x, time="time", event="event", covariates=formula) for x in (dated, numbered)
    ]
    fits[0].save(tmp_path / "fit.json")
    assert_allclose(
        ordsurv.load(tmp_path / "fit.json").linear_predictor(dated[:2]),
        fits[1].linear_predictor(numbered[:2]),
    )


def test_an_identifier_as_a_number_and_as_text(frame):
    mixed = frame.assign(firm=[str(x) if k % 2 else x for k, x in enumerate(frame["firm"])])
    dated = mixed.assign(date=pd.date_range("2020", periods=len(frame)), rating="A", agency="sp")
    spell, keys = {"time": "time", "event": "event"}, {"firm": "firm", "date": "date"}
    book = pd.DataFrame({"firm": frame["firm"].unique(), "made": 0, "time": 9, "event": 0})
    history = mixed[["firm", "a"]].assign(date=np.arange(len(frame)) / 100)
    for call in [
        lambda: ordsurv.cox(mixed, **spell, covariates=["a"], cluster="firm"),
        lambda: ordsurv.cox(mixed, **spell, covariates=["a"], strata="firm"),
        lambda: ordsurv.split_periods(mixed, **spell, width=3, loan="firm"),
        lambda: ordsurv.start_stop(
            book, history, origin="made", end="time", event="event", date="date", loan="firm"
        ),
        lambda: credit.rating_panel(dated, **keys, agency="agency", rating="rating"),
        lambda: credit.join_statements(dated, dated, **keys, period_end="date"),
        lambda: credit.join_statements(
            dated, dated.assign(firm=[*frame["firm"][1:], "x"]), **keys, period_end="date"
        ),
        lambda: credit.duration_migration(
            dated, obligor="firm", date="date", rating="rating", levels=["A", "B"],
            start="2020-01-01", end="2021-01-01",
        ),
    ]:  # fmt: skip
        with pytest.raises(ValueError, match=r"'firm' holds \d+ both as a number and as text"):
            call()
    apart = frame.assign(firm=[f"F{x}" if x % 2 else x for x in frame["firm"]])
    fits = [ordsurv.cox(x, **spell, covariates=["a"], cluster="firm") for x in (frame, apart)]
    assert_same_fit(*fits)


def test_levels_as_a_dict_of_ranks(frame):
    with pytest.raises(TypeError, match="levels must be a list"):
        ordsurv.ordinal(frame, outcome="r0", levels={4: 4, 3: 3, 2: 2, 1: 1})


@pytest.mark.parametrize("kind", [">f8", "float16"])
def test_rare_number_types_as_roles_and_times(frame, kind):
    roles = {"time": "month", "event": "event", "strata": "r0", "cluster": "firm"}
    rare = frame.astype(dict.fromkeys(roles.values(), kind))
    found, expected = (
        ordsurv.cox(x, covariates=["a"], **roles).predict_survival(x, np.array([9], x["r0"].dtype))
        for x in (rare, frame)
    )
    assert np.array_equal(found, expected)
