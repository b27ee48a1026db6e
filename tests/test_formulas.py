"""Formulas give what formulaic would, and the same however a column is stored."""

from dataclasses import replace

import formulaic
import numpy as np
import pandas as pd
import polars as pl
import pytest
from models import MODELS
from numpy.testing import assert_allclose

import ordsurv
from ordsurv._design import formula as formulas


@pytest.mark.parametrize(
    ("text", "is_plain"),
    [
        ("a:b + np.log(weight) * c + region + C(count)", True),
        ("I(a > 0.5) + np.where(b < 0, 0, b ** 2) + I(abs(c) / 2):weight + C(region)", True),
        ("(a + b + flag) ** 2 + exp(-c) + C(half) + `debt / equity`:a - 1", True),
        ("np.maximum(count, 2) + count:a + I(1e3 * known) + C(flag)", True),
        ("a * region", False),
        ("a.clip(0, 1) + I((a > 0) & (b > 0))", False),
        ("np.log(`debt / equity`) + C(a > 0)", False),
    ],
)
def test_against_formulaic(frame, text, is_plain, monkeypatch):
    extra = {"flag": frame["c"] > 0, "half": frame["firm"] % 3 / 2, "debt / equity": frame["time"]}
    frame = frame.assign(**extra)
    fit = MODELS["cox"](frame, covariates=text)
    matrix = formulaic.model_matrix(f"{text} + 1", frame).iloc[:, 1:]
    assert list(fit.params.index) == list(matrix.columns)
    assert_allclose(fit.linear_predictor(frame[:7]), np.asarray(matrix[:7], float) @ fit.params)
    monkeypatch.setattr(formulas.Formula, "_materialise", None)
    if is_plain:
        assert MODELS["cox"](frame, covariates=text).loglik == fit.loglik


FLAGS = {
    "bool": lambda flag: flag,
    "int": lambda flag: flag.astype(int),
    "float": lambda flag: flag.astype(float),
    "object": lambda flag: flag.astype(object),
    "nullable": lambda flag: flag.astype("boolean"),
}


@pytest.mark.parametrize("fitted", FLAGS)
@pytest.mark.parametrize(
    "text", ["C(flag) * a", "C(flag, Treatment(True)) + a", "I(~flag):a", "I(flag & (b > 0)) + a"]
)
def test_a_flag_in_any_type(frame, text, fitted, tmp_path):
    flag = frame["c"] > 0
    expected = MODELS["cox"](frame.assign(flag=flag), covariates=text)
    expected = expected.linear_predictor(frame.assign(flag=flag))
    MODELS["cox"](frame.assign(flag=FLAGS[fitted](flag)), covariates=text).save(tmp_path / "fit")
    fit = ordsurv.load(tmp_path / "fit")
    for store in *FLAGS.values(), lambda flag: flag.astype("category"):
        assert_allclose(fit.linear_predictor(frame.assign(flag=store(flag))), expected)


def test_a_model_file_that_lists_no_types_refuses_another(frame):
    frame = frame.assign(flag=frame["c"] > 0)
    fit = MODELS["cox"](frame, covariates="C(flag) * a")
    layout = replace(fit._layout, encoder=replace(fit._layout.encoder, types=None))
    older = replace(fit, _layout=layout)
    assert_allclose(older.linear_predictor(frame), fit.linear_predictor(frame))
    with pytest.raises(ValueError, match=r"C\(flag\) had the levels False, True"):
        older.linear_predictor(frame.astype({"flag": int}))


def test_an_ordered_categorical_compares_by_its_order(frame):
    order = ["west", "none", "east", "north"]
    ordered = frame.assign(region=pd.Categorical(frame["region"], order, ordered=True))
    fit = MODELS["cox"](ordered, covariates="a + I(region >= 'east')")
    expected = MODELS["cox"](frame.assign(high=frame["region"] != "west"), covariates="a + high")
    assert_allclose(fit.params, expected.params)
    assert_allclose(fit.linear_predictor(frame), fit.linear_predictor(ordered))
    with pytest.raises(ValueError, match="'region' has categories that no row has"):
        MODELS["cox"](ordered, covariates="I(region.cat.codes)")


@pytest.mark.parametrize(
    "text", ["I(p + q) + I(~p & q)", "C(p - q) + I(~p & ~q)", "I(-p):a + I(~p)"]
)
@pytest.mark.parametrize("kind", [bool, int])
def test_flags_are_not_both_negated_and_added(frame, text, kind):
    frame = frame.assign(p=frame["b"] > 0, q=frame["c"] > 0).astype({"p": kind, "q": kind})
    if kind is int and text.startswith("I(p + q)"):  # q stays a number, so the sum is one
        fit = MODELS["cox"](frame, covariates=text)
        ready = frame.eval("s = p + q").eval("t = (1 - p) * q")
        assert_allclose(fit.params, MODELS["cox"](ready, covariates="s + t").params)
    else:
        with pytest.raises(ValueError, match=r"both as true or false .* write 1 \* p"):
            MODELS["cox"](frame, covariates=text)


def test_a_column_that_is_only_tested_under_an_operator_stays_a_float(frame):
    frame = frame.assign(owed=(3e6 * frame["weight"]).astype(int))
    text = "I(owed.between(0, 4e6) & (a > 0)) + I(owed ** 3)"
    fits = [MODELS["cox"](frame.astype({"owed": kind}), covariates=text) for kind in (int, float)]
    assert_allclose(fits[0].params, fits[1].params)


@pytest.mark.parametrize("holder", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("other", [np.arange(300) + 2**60, np.array(["a", "b", "c"] * 100)])
def test_many_short_columns_are_read_together_as_they_are_apart(holder, other):
    rng = np.random.default_rng(0)
    names = ["^x.*$", "*", *(f"x{k}" for k in range(28))]
    data = dict(zip(names, rng.normal(size=(30, 300)), strict=True))
    data |= {"x3": rng.integers(0, 9, 300), "time": rng.random(300), "firm": other}
    data["x5"][7], data["event"] = np.nan, rng.integers(0, 2, 300)
    roles = {"time": "time", "event": "event", "cluster": "firm", "missing": "drop"}
    frame = holder(data, nan_to_null=True) if holder is pl.DataFrame else holder(data)
    fit, expected = (ordsurv.cox(x, covariates=names[::-1], **roles) for x in (frame, data))
    assert repr(fit) == repr(expected)
    assert fit.params.equals(expected.params)


@pytest.mark.parametrize("term", ["I(x > x.median())", "I(x > x.quantile(0.9))", "I(k - k.min())"])
@pytest.mark.parametrize("seed", range(12))
def test_a_term_of_few_values_that_depends_on_other_rows_is_always_caught(term, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"x": rng.random(300), "k": rng.random(300) < 0.05, "y": np.arange(300) % 3}
    )
    fit = ordsurv.ordinal(frame.astype(float), outcome="y", covariates=term)
    with pytest.raises(ValueError, match="depend on the other rows"):
        fit.predict(frame.astype(float))


@pytest.mark.parametrize("term", ["np.where(x > 2, 'high', 'low')", "hashed(k, levels=3)"])
def test_a_factor_outside_c_is_named(term):
    frame = pd.DataFrame({"x": np.arange(6.0), "k": [*"abcabc"], "y": [0, 1, 2, 2, 1, 0]})
    with pytest.raises(ValueError, match=r"(in|with) C\(\)"):
        ordsurv.ordinal(frame, outcome="y", covariates=term)


@pytest.mark.parametrize("term", ["k.isin(bad)", "np.isin(k, bad)", "np.digitize(k, bins=rising)"])
def test_a_column_as_a_set_or_as_bins_mixes_rows(term):
    import dask.dataframe as dd

    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, [60, 30, 3], (200, 3)), columns=["k", "bad", "y"])
    frame["rising"] = np.arange(200) // 10
    fit = ordsurv.ordinal(frame, outcome="y", covariates=term)
    with pytest.raises(ValueError, match="depend on the other rows"):
        fit.predict(frame[:6])
    with pytest.raises(ValueError, match="could need the whole column"):
        ordsurv.ordinal(dd.from_pandas(frame, npartitions=4), outcome="y", covariates=term)
