import datetime
import hashlib
import json
import os
import pickle
from contextlib import suppress
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from helpers import RATERS, make_frame
from hypothesis import given
from hypothesis import strategies as st
from models import MODELS, SAVEABLE, SAVED, SPELL, SUMMARIES, fit_to_save
from numpy.testing import assert_allclose, assert_array_equal

import ordsurv

EVERY = MODELS | SUMMARIES
FRAME = make_frame()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def reloaded(fit, path):
    fit.save(path)
    return ordsurv.load(path)


def write_with_checksum(document, path):
    text = json.dumps(document["model"], separators=(",", ":"), sort_keys=True)
    path.write_text(json.dumps(document | {"sha256": hashlib.sha256(text.encode()).hexdigest()}))


@pytest.mark.parametrize("name", SAVEABLE)
def test_a_loaded_or_unpickled_model_is_the_same(name, path):
    fit = fit_to_save(name, FRAME)
    for copy in reloaded(fit, path), pickle.loads(pickle.dumps(fit)):
        assert type(copy) is type(fit)
        assert (repr(copy), copy._repr_html_()) == (repr(fit), fit._repr_html_())
        mine, theirs = (EVERY[name].predict(model, FRAME[:9]) for model in (copy, fit))
        pd.testing.assert_frame_equal(pd.DataFrame(mine), pd.DataFrame(theirs), check_exact=True)
        copy.save(path.with_name("again.json"))
        assert path.with_name("again.json").read_bytes() == path.read_bytes()
    json.loads(path.read_text(), parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


@pytest.mark.parametrize("name", SAVEABLE)
def test_version_1_files_still_open(name):
    fit = ordsurv.load(SAVED / f"{name}.json")
    predicted = EVERY[name].predict(fit, pd.read_csv(SAVED / "rows.csv"))
    expected = np.loadtxt(SAVED / f"{name}.txt")
    assert_allclose(np.asarray(predicted, float).ravel()[:60], expected, 1e-10)


@pytest.mark.parametrize("name", MODELS)
def test_neither_a_file_nor_a_pickle_holds_a_row(name, path):
    frame = FRAME.assign(firm=FRAME["firm"].map("borrower {}".format))
    fit = MODELS[name](frame.set_axis(frame["firm"].to_numpy()), covariates="poly(a, 2) + b")
    fit.save(path)
    text, stored = path.read_text(), pickle.dumps(fit)
    assert "borrower" not in text
    assert b"borrower" not in stored
    assert not any(repr(value) in text for value in frame["b"].tolist())
    assert not any(value.tobytes() in stored for value in frame["b"].to_numpy())


@pytest.mark.parametrize(
    "formula",
    [
        "a * region + C(count, contr.sum) + I(b ** 2 / 10 ** 3)",
        "cr(a, df=3, constraints='center') + poly(b, 3) + center(np.log(weight))",
        "C(region, Treatment('west')):standardize(a) + np.where(b > 0, b, 0) + c.clip(-1, 1)",
        "scale(`debt / equity`) + Q('debt / equity'):b + C(scale(b) > 0.5)",
        "(a + b + c) ** 2 + I(region.isin(['east', \"Moody's\"]))",
    ],
)
def test_formulas_keep_their_state(formula, path):
    frame = FRAME.assign(**{"debt / equity": FRAME["a"]})
    fit = ordsurv.cox(frame, **SPELL, covariates=formula)
    loaded = reloaded(fit, path)
    assert formula in json.loads(path.read_text())["model"]["layout"]["encoder"].values()
    assert_array_equal(loaded.linear_predictor(frame[5:8]), fit.linear_predictor(frame[5:8]))
    assert_allclose(loaded.linear_predictor(frame[5:6]), fit.linear_predictor(frame)[5:6], 1e-12)


@pytest.mark.parametrize(
    "levels",
    [
        [1.5, 2.0, np.inf],
        ['"\\', "<b>", "é"],
        [(1, "x"), (1, "y"), (2, "x")],
        [Decimal("0.1"), Decimal("0.25"), Decimal(3)],
        [datetime.date(2020, month, 1) for month in (1, 2, 3)],
        pd.date_range("2020-01-01", periods=3, freq="6MS"),
        pd.date_range("2020-01-01", periods=3, freq="6MS", tz="Europe/Paris"),
        pd.period_range("2020-01", periods=3, freq="Q-NOV"),
        pd.to_timedelta([1, 2, 3.5], "D"),
        pd.interval_range(0, 1.5, 3),
        [UUID(int=k) for k in range(3)],
        [b"a", b"b", b"\xff"],
    ],
    ids=lambda levels: type(levels[0]).__name__,
)
def test_any_kind_of_level(levels, path):
    frame = FRAME.assign(group=pd.Series(levels).take(FRAME["firm"] % 3).array)
    fit = ordsurv.cox(frame, **SPELL, covariates=["a"], strata="group")
    loaded = reloaded(fit, path)
    assert_array_equal(loaded.predict_survival(frame, [9]), fit.predict_survival(frame, [9]))
    assert list(loaded.baseline_cumulative_hazard()) == list(levels)


def test_methods_that_need_rows_ask_for_them(path):
    fit = ordsurv.cox(FRAME, **SPELL, covariates="bs(a, df=4)", cluster="firm")
    loaded = reloaded(fit, path)
    with pytest.raises(ValueError, match="data="):
        loaded.residuals()
    assert_array_equal(loaded.residuals("dfbeta", data=FRAME), fit.residuals("dfbeta"))


@pytest.mark.parametrize("correlation", ["general", "equal", "ar1"])
def test_a_joint_model_keeps_its_correlations(correlation, path):
    options = {"outcomes": RATERS, "covariates": ["a"], "correlation": correlation, "by": "region"}
    fit = ordsurv.multivariate_ordinal(FRAME, **options)
    assert_array_equal(reloaded(fit, path).predict_joint(FRAME), fit.predict_joint(FRAME))


def test_infinite_errors_survive(path):
    with pytest.warns(ordsurv.ConvergenceWarning):
        fit = ordsurv.cox(FRAME.assign(z=FRAME["event"]), **SPELL, covariates=["a", "z"])
    loaded = reloaded(fit, path)
    assert (loaded.bse["z"], loaded.converged) == (np.inf, False)


UNLISTED = ["a.apply(abs)", "np.gradient(a)", "I(a - a.mean())", "I([x for x in [1]][0] * a)"]


@pytest.mark.parametrize("term", [*UNLISTED[:3], "I(scale(a) * scale(a))"])
def test_save_refuses_what_load_would(term, path):
    path.write_text("earlier")
    fit = ordsurv.cox(FRAME, **SPELL, covariates=f"b + {term}")
    with pytest.raises(ValueError, match="a model file may not hold"):
        fit.save(path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    "term",
    [
        *UNLISTED,
        "open('{marker}', 'w')",
        "I(a + __import__('pathlib').Path('{marker}').touch())",
        "np.save('{marker}', a)",
        "a.to_csv('{marker}')",
        "I(a.__class__)",
        "C(a, open)",
        "I((lambda: a)())",
        "scale(a, _state=a)",
        "scale(a, center='\"')",
        "I(a + 9 ** 9 ** 9)",
        "I(a == 'x' * 10 ** 12)",
        "(a + b + c) ** 40",
    ],
)
def test_loading_runs_no_code(term, path):
    marker, document = path.with_name("marker.npy"), json.loads((SAVED / "cox.json").read_text())
    document["model"]["layout"]["encoder"]["text"] = term.format(marker=marker)
    write_with_checksum(document, path)
    with pytest.raises(ValueError, match=r"tampered.*the formula"):
        ordsurv.load(path)
    assert not marker.exists()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: text[:7], "truncated"),
        (lambda text: b"", "truncated"),
        (lambda text: b'{"rows": []}', "not an ordsurv model"),
        (lambda text: b"[" * 100_000, "not an ordsurv model"),
        (lambda text: pickle.dumps(FRAME), "not an ordsurv model"),
        (lambda text: text.replace(b'"version":1', b'"version":6'), "version 6, which is newer"),
        (lambda text: text.replace(b'"version":1', b'"version":"1"'), "damaged"),
        (lambda text: text.replace(b'"nobs":300', b'"nobs":301'), "tampered.*checksum"),
    ],
)
def test_a_bad_file_says_how(spoil, message, path):
    path.write_bytes(spoil((SAVED / "cox.json").read_bytes()))
    with pytest.raises(ValueError, match=message):
        ordsurv.load(path)


def test_a_version_2_file_still_opens():
    """A Cox model with no covariates, of 2,600 rows that fail at the ages 1, 2, ..."""
    fit = ordsurv.load(SAVED.with_name("version_2") / "long_baseline.json")
    assert_allclose(
        np.ravel(fit.baseline_cumulative_hazard()), np.cumsum(1 / np.arange(2600, 0, -1))
    )


def test_a_version_3_file_still_opens():
    """A lasso that kept the second and fourth of five columns."""
    fit = ordsurv.load(SAVED.with_name("version_3") / "lasso.json")
    is_kept = np.array([False, True, False, True, False])
    assert np.array_equal(fit.params != 0, is_kept)
    assert np.array_equal(fit.cov != 0, np.outer(is_kept, is_kept))
    assert_allclose(fit.bse**2, np.diag(fit.cov))


def test_a_version_4_file_still_opens():
    """A Fine-Gray model of these rows, which it must compare with only if the rivals are too."""
    rows = {"time": [1, 2, 3, 4, 5, 6], "cause": [1, 2, 1, 0, 1, 2], "x": [1, 0, 0, 1, 1, 0]}
    fit = ordsurv.load(SAVED.with_name("version_4") / "fine_gray.json")
    roles = {"time": "time", "cause": "cause", "of": 1, "covariates": ["x"]}
    table = ordsurv.compare({"saved": fit, "fresh": ordsurv.fine_gray(rows, **roles)})
    assert table["aic"]["saved"] == pytest.approx(table["aic"]["fresh"])
    censored = ordsurv.fine_gray(rows | {"cause": [1, 0, 1, 0, 1, 0]}, **roles)
    with pytest.raises(ValueError, match="different rows, outcomes"):
        ordsurv.compare({"saved": fit, "censored": censored})


def test_a_version_5_file_still_opens():
    """The incidences of four rows that end at the ages 1 to 4 by the causes 1, 2, 1 and 2."""
    curves = ordsurv.load(SAVED.with_name("version_5") / "cumulative_incidence.json")
    assert_allclose(curves.incidence(3), [[1 / 2, 1 / 4]])
    assert_allclose(curves.standard_error(3) ** 2, [[1 / 16, 3 / 64]])  # binomial
    with pytest.raises(ValueError, match="saved by a release before"):
        ordsurv.load(SAVED / "cumulative_incidence.json").standard_error(3)


def test_a_wide_lasso_holds_no_square_of_its_columns(path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 1500))
    time = rng.exponential(np.exp(x[:, 700] - x[:, 3]))
    fit = ordsurv.cox(time=time, event=np.ones(200), covariates=x, l1=0.25)
    pd.testing.assert_frame_equal(reloaded(fit, path).cov, fit.cov, check_exact=True)
    assert fit.bse[["x3", "x700"]].all()
    assert max(path.stat().st_size, len(pickle.dumps(fit))) < 1500**2 / 10


def test_long_arrays_keep_their_bits(path):
    curve = ordsurv.kaplan_meier(make_frame(9000), time="time", event="event", by="region")
    pd.testing.assert_frame_equal(reloaded(curve, path).table(), curve.table(), check_exact=True)
    path.write_text(path.read_text().replace('"base64":"', '"base64":"AAAA', 1))
    write_with_checksum(json.loads(path.read_text()), path)
    with pytest.raises(ValueError, match="damaged"):
        ordsurv.load(path)


def test_a_file_may_be_laid_out_afresh(path):
    path.write_text(json.dumps(json.loads((SAVED / "cox.json").read_text()), indent=2))
    assert repr(ordsurv.load(path)) == repr(ordsurv.load(SAVED / "cox.json"))


def test_a_failed_write_leaves_the_earlier_file(path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    fit = ordsurv.load(SAVED / "cox.json")
    path.write_text("earlier")
    path.chmod(0o600)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(OSError, match=r"No space.*model\.json"):
            fit.save(path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["earlier"]
    assert reloaded(fit, str(path)).nobs == 300
    assert path.stat().st_mode & 0o777 == 0o600


JUNK = st.sampled_from([None, True, -1, 0, 10**6, 0.5, "", "cox", "nan", [], [0], {}])


def mutate(value, draw):
    """Replaces or removes one part, at any depth."""
    keys = list(value) if isinstance(value, dict) else range(len(value))
    key = draw(st.sampled_from(keys))
    if isinstance(value[key], dict | list) and value[key] and draw(st.integers(0, 5)):
        mutate(value[key], draw)
    elif draw(st.booleans()):
        del value[key]
    else:
        value[key] = draw(JUNK.filter(lambda junk: junk != value[key]))


@pytest.mark.parametrize("name", SAVEABLE)
@given(data=st.data())
def test_mutated_files_are_refused_or_harmless(name, tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "mutated.json"
    document = json.loads((SAVED / f"{name}.json").read_text())
    mutate(document["model"], data.draw)
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="checksum"):
        ordsurv.load(path)

    # With the checksum forged too it may open, but it must not take the core out of bounds.
    write_with_checksum(document, path)
    try:
        fit = ordsurv.load(path)
    except ValueError:
        return
    with np.errstate(all="ignore"), suppress(ValueError, LookupError, TypeError, ArithmeticError):
        EVERY[name].predict(fit, FRAME[:9])
