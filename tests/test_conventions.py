"""What every regression model must do alike."""

import pickle
import tracemalloc
from dataclasses import FrozenInstanceError
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import COLUMNS, assert_same_fit, criterion, make_frame
from numpy.testing import assert_allclose, assert_array_equal

import ordsurv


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
    assert counted.nobs == repeated.nobs
    assert getattr(counted, "bic", 0) == pytest.approx(getattr(repeated, "bic", 0))
    assert_allclose(model.predict(counted, frame), model.predict(repeated, frame), 1e-6)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_scale_of_weights_cancels(model, frame, unit):
    scaled, plain = (
        model(f, weights="weight") for f in (frame.assign(weight=unit * frame["weight"]), frame)
    )
    assert_allclose(scaled.summary(), plain.summary(), 1e-5)


def test_an_offset_is_a_fixed_coefficient(model, frame):
    fit = model(frame)
    fixed = frame.assign(known=fit.params["c"] * frame["c"])
    rest = model(fixed, covariates=["a", "b"], offset="known")
    assert_allclose(rest.params, fit.params.drop("c"), 1e-6, 1e-7)
    assert_allclose(model.predict(rest, fixed), model.predict(fit, frame), 1e-6)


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


def test_any_thread_count_gives_the_same_bits(model):
    frame = make_frame(70_000)
    fits = [model(frame, cluster="firm", threads=threads) for threads in (1, 2, 5)]
    for fit in fits[1:]:
        assert_array_equal(fit.params, fits[0].params)
        assert_array_equal(fit.cov, fits[0].cov)
        assert criterion(fit) == criterion(fits[0])


def test_blocks_add_up_to_the_whole(model, frame):
    copies = pd.concat([frame] * 150).assign(firm=lambda f: f["firm"].astype(str))
    assert_same_fit(
        model(copies, cluster="firm"), model(frame.assign(n=150), cluster="firm", counts="n")
    )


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


@pytest.mark.parametrize("kind", ["float64", "float32", "int64", "Float64", "object", "category"])
def test_a_row_scored_alone_gets_what_it_gets_among_others(model, frame, kind):
    fit = model(frame, covariates=[*COLUMNS, "region"])
    new = frame[3:6].assign(a=[2, -1, 0]).astype({"a": kind})
    assert_allclose(model.predict(fit, new[1:2]), model.predict(fit, new)[1:2], 1e-12)
    assert model.predict(fit, new[1:2]).index.equals(new.index[1:2])
    for gap in (np.nan, None):
        with pytest.raises(ValueError, match="'b' is missing in 1 row"):
            model.predict(fit, new[1:2].assign(b=gap))
    with pytest.raises(ValueError, match="2 columns named 'b'"):
        model.predict(fit, pd.concat([new, new["b"]], axis=1)[1:2])


def test_an_unordered_arrow_dictionary_in_pandas_is_coded_like_text():
    frame = make_frame().assign(g=lambda x: np.resize([*"cab"], len(x)))
    coded = pd.arrays.ArrowExtensionArray(pa.array([*frame["g"]]).dictionary_encode())
    roles = {"time": "time", "event": "event", "covariates": ["g"]}
    fit = ordsurv.cox(frame.assign(g=coded), **roles)
    assert fit.params.equals(ordsurv.cox(frame, **roles).params)


def test_an_arrow_dictionary_keeps_long_identifiers_beside_a_gap():
    frame = make_frame()
    loans = [None, *(2**60 + np.arange(1, len(frame)) // 4).tolist()]
    coded = pd.arrays.ArrowExtensionArray(pa.array(loans).dictionary_encode())
    roles = {"time": "time", "event": "event", "covariates": "a", "cluster": "loan"}
    first, second = (
        ordsurv.cox(frame.assign(loan=loan), missing="drop", **roles).bse
        for loan in (coded, pd.array(loans, "Int64"))
    )
    assert first.equals(second)


@pytest.mark.parametrize("filler", [0, 0.0])
def test_decimals_may_be_mixed_with_other_numbers(filler):
    frame = make_frame()
    frame.loc[0, "a"] = 0
    mixed = frame.assign(a=pd.Series([filler, *map(Decimal, frame["a"][1:])], dtype=object))
    roles = {"time": "time", "event": "event", "covariates": "a"}
    assert ordsurv.cox(mixed, **roles).params.equals(ordsurv.cox(frame, **roles).params)


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_a_gap_among_the_levels_is_no_level(gap):
    rows = {"actual": [*"ABAB"], "predicted": [*"BAAB"]}
    roles = {"actual": "actual", "predicted": "predicted", "levels": ["A", gap, "B"]}
    assert ordsurv.credit.misclassification(rows, **roles).mae == 0.5
    fit = ordsurv.ordinal(rows, outcome="actual", levels=roles["levels"])
    assert [*fit.predict_proba(rows)] == ["A", "B"]


def test_one_column_may_be_named_by_a_number():
    frame = make_frame().rename(columns={"a": 0})
    roles = {"time": "time", "event": "event"}
    expected = ordsurv.cox(frame, covariates=[0], **roles).params
    assert ordsurv.cox(frame, covariates=0, **roles).params.equals(expected)


def test_slips_in_arguments_are_named():
    frame = make_frame().assign(y=lambda x: np.arange(len(x)) % 3)
    with pytest.raises(ValueError, match="trend names 'b'"):
        ordsurv.trend_odds(frame, outcome="y", covariates="a", trend="a + b")
    with pytest.raises(ValueError, match="'y' has an infinite period"):
        ordsurv.discrete_hazard(frame.replace({"y": {2: np.inf}}), period="y", event="event")
    with pytest.raises(TypeError, match="must name a column is None"):
        ordsurv.credit.power_curve(frame, default=None, risk="a")
    with pytest.raises(ValueError, match="level must be a number between 0 and 1"):
        ordsurv.ordinal(frame, outcome="y").summary("95%")
