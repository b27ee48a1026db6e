"""What every regression model must do alike."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import FrozenInstanceError
from decimal import Decimal

import models
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import COLUMNS, assert_same_fit, make_frame
from models import MODELS
from numpy.testing import assert_allclose, assert_array_equal

import ordsurv


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param]


@pytest.fixture
def frame():
    return make_frame()


def test_row_order(model, frame):
    options = {"cluster": "firm", "weights": "weight", "offset": "known"}
    assert_same_fit(model(frame.sample(frac=1, random_state=0), **options), model(frame, **options))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weights": "weight"},
        {"cluster": "firm"},
        {"covariates": "scale(a) + cr(b, df=3, constraints='center')"},
    ],
)
def test_counts_are_repeated_rows(model, frame, options):
    repeated = model(frame.loc[frame.index.repeat(frame["count"])], **options)
    counted = model(frame.assign(a=frame["a"].where(frame["count"] > 0)), counts="count", **options)
    assert_same_fit(counted, repeated)
    assert (counted.nobs, counted.bic) == (repeated.nobs, pytest.approx(repeated.bic))
    assert_allclose(model.predict(counted, frame), model.predict(repeated, frame), 1e-6)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_scale_of_weights_cancels(model, frame, unit):
    scaled, plain = (
        model(f, weights="weight") for f in (frame.assign(weight=unit * frame["weight"]), frame)
    )
    assert_allclose(scaled.summary(), plain.summary(), 1e-5)


@pytest.mark.parametrize(("scale", "shift"), [(1e12, 0), (1e-12, 0), (1, 1e7)])
def test_rescaled_columns(model, frame, scale, shift):
    moved = frame.assign(a=frame["a"] * scale + shift)
    fit, plain = model(moved), model(frame)
    assert fit.params["a"] * scale == pytest.approx(plain.params["a"], rel=1e-6)
    assert fit.bse["a"] * scale == pytest.approx(plain.bse["a"], rel=1e-6)
    assert_allclose(model.predict(fit, moved), model.predict(plain, frame), 1e-6)


def test_an_offset_is_a_fixed_coefficient(model, frame):
    fit = model(frame)
    fixed = frame.assign(known=fit.params["c"] * frame["c"])
    rest = model(fixed, covariates=["a", "b"], offset="known")
    assert_allclose(rest.params, fit.params.drop("c"), 1e-6, 1e-7)
    assert_allclose(model.predict(rest, fixed), model.predict(fit, frame), 1e-6)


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


def test_arrays_with_no_frame(model, frame):
    x = frame[COLUMNS].to_numpy()
    arrays = {role: frame[name].to_numpy() for role, name in model.roles.items()}
    fit, plain = model(None, covariates=x, **arrays), model(frame)
    assert_allclose(fit.params, plain.params)
    assert {"x0", "x1", "x2"} <= set(fit.params.index)
    if "outcomes" not in arrays:
        assert_allclose(model.predict(fit, x), model.predict(plain, frame))


def test_plain_formulas_match_formulaic(model, frame):
    frame = frame.assign(flag=frame["c"] > 0, year=2000 + frame["firm"] % 3)
    text = "a + flag + region + C(year)"
    assert_same_fit(model(frame, covariates=text), model(frame, covariates=f"{text} - 1"), 1e-12)


def test_formulas_keep_their_state_for_new_rows(model, frame):
    fit = model(frame, covariates="bs(a, df=4) + scale(b) + np.exp(c / 5) + C(count)")
    assert_allclose(model.predict(fit, frame[5:6]), model.predict(fit, frame)[5:6], 1e-12)
    with pytest.raises(ValueError, match=r"'C\(count\)' holds 7"):
        model.predict(fit, frame.assign(count=7))


def test_formulas_quote_odd_names(model, frame):
    odd = frame.rename(columns={"a": "debt / equity", "b": "roa %", "c": "log"})
    fit = model(odd, covariates="`debt / equity` + center(`roa %`) + Q('log') + I(log > 1)")
    plain = model(frame.assign(d=frame["c"] > 1), covariates=[*COLUMNS, "d"])
    assert_allclose(
        model.predict(fit, odd), model.predict(plain, frame.assign(d=frame["c"] > 1)), 1e-6
    )


def test_predictions_go_by_name_and_keep_the_index(model, frame):
    fit = model(frame, covariates=[*COLUMNS, "region"])
    new = frame[frame["region"] == "west"].iloc[::-1, ::-1]
    pd.testing.assert_frame_equal(model.predict(fit, new), model.predict(fit, frame).loc[new.index])
    assert len(model.predict(fit, frame[:0])) == 0
    for bad, message in [
        (frame.assign(region="south"), "'region' holds 'south'"),
        (frame.drop(columns="b"), "no column 'b'"),
        (frame.assign(b=np.nan), "'b' is missing in 300 rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(fit, bad)


@pytest.mark.parametrize("covariates", [[*COLUMNS, "region"], "scale(a) + b + c + region"])
@pytest.mark.parametrize("name", ["a", "region", "firm", "weight", "known"])
def test_missing_values(model, frame, name, covariates):
    options = {"covariates": covariates, "cluster": "firm", "weights": "weight", "offset": "known"}
    gaps = frame.assign(**{name: frame[name].where(frame.index >= 7)})
    with pytest.raises(ValueError, match=f"'{name}' is missing in 7 rows"):
        model(gaps, **options)
    assert_same_fit(model(gaps, missing="drop", **options), model(frame[7:], **options))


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


def test_any_thread_count_gives_the_same_bits(model):
    frame = make_frame(70_000)
    fits = [model(frame, cluster="firm", threads=threads) for threads in (1, 2, 5)]
    for fit in fits[1:]:
        assert_array_equal(fit.params, fits[0].params)
        assert_array_equal(fit.cov, fits[0].cov)
        assert fit.loglik == fits[0].loglik


def test_blocks_add_up_to_the_whole(model, frame):
    copies = pd.concat([frame] * 150).assign(firm=lambda f: f["firm"].astype(str))
    assert_same_fit(
        model(copies, cluster="firm"), model(frame.assign(n=150), cluster="firm", counts="n")
    )


def test_fits_from_several_threads_leave_the_data_alone(model, frame):
    before = frame.copy()
    with ThreadPoolExecutor(3) as pool:
        fits = list(pool.map(lambda _: model(frame, weights="weight", offset="known"), range(6)))
    assert len({fit.loglik for fit in fits}) == 1
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("formula", [False, True])
def test_peak_memory_is_at_most_twice_the_matrix(model, formula):
    frame, names = make_frame(60_000), [f"x{k}" for k in range(16)]
    frame[names] = np.random.default_rng(1).normal(size=(len(frame), 16)).astype("float32")
    if formula:
        frame, covariates = frame.astype(dict.fromkeys(names, float)), " + ".join(names) + " - 1"
        model(frame[:999], covariates=covariates)  # imports formulaic
    frame = frame.assign(firm=frame.index // 2)
    tracemalloc.start()
    model(frame, covariates=covariates if formula else names, cluster="firm", threads=2)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak <= 2 * 8 * len(frame) * len(names)


def test_a_result_is_immutable_and_pickles_without_its_rows(model, frame):
    fit = model(pd.concat([frame] * 30), covariates="bs(a, df=4) + region")
    params = fit.params
    params.iloc[0] = 99
    assert fit.params.iloc[0] != 99
    with pytest.raises(FrozenInstanceError):
        fit.nobs = 1
    stored = pickle.dumps(fit)
    assert len(stored) < 20_000
    assert_array_equal(model.predict(pickle.loads(stored), frame), model.predict(fit, frame))


def test_summary_and_printing(model, frame):
    name = "<script>debt / equity"
    fit = model(frame.rename(columns={"c": name}), covariates=["a", name])
    row = fit.summary(level=0.9).loc[name]
    assert row["upper"] - row["estimate"] == pytest.approx(1.6448536 * fit.bse[name])
    assert row["p"] == pytest.approx(2 * ordsurv.special.bvn_cdf(-abs(row["z"]), np.inf, 0))
    assert name in str(fit)
    assert "&lt;script&gt;" in fit._repr_html_()
    assert "<script>" not in fit._repr_html_()
