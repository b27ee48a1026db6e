"""Easy slips with ratings and labels get a message, and the right call gets none."""

import numpy as np
import pandas as pd
import pytest

import ordsurv

pytestmark = pytest.mark.filterwarnings("error")
ROLES = {"outcome": "sp", "covariates": ["x"]}


@pytest.fixture
def firms():
    rng = np.random.default_rng(0)
    x, shared = rng.normal(size=(2, 400))
    rated = {
        name: 1 + np.digitize(x + shared + rng.normal(size=400), [-2, -1, 0, 1, 2])
        for name in ("sp", "egan_jones")
    }
    return pd.DataFrame({"x": x, "sector": ["Energy", "Utils"] * 200, **rated})


def joint(frame, **options):
    options = {"outcomes": ["sp", "egan_jones"], "covariates": ["x"]} | options
    return ordsurv.multivariate_ordinal(frame, **options)


def test_frames_and_series_in_another_order(firms):
    x, raters = firms[["x"]], firms[["sp", "egan_jones"]]
    ordsurv.ordinal(outcome=firms["sp"], covariates=x)
    for covariates in x[::-1], {"x": firms["x"][::-1]}:
        with pytest.raises(ValueError, match="'outcome' has another index than 'covariates'"):
            ordsurv.ordinal(outcome=firms["sp"], covariates=covariates)
    with pytest.raises(ValueError, match="another index"):
        ordsurv.multivariate_ordinal(outcomes=raters[::-1], covariates=x)


def test_a_label_in_two_spellings(firms):
    firms.loc[300:, "sector"] += " "
    for covariates in ["sector"], "x * C(sector)":
        with pytest.warns(UserWarning, match="both 'Energy' and 'Energy '"):
            ordsurv.ordinal(firms, outcome="sp", covariates=covariates)
    with pytest.warns(UserWarning, match="both 'Energy' and 'Energy '"):
        joint(firms, by="sector")


@pytest.mark.parametrize("kind", [object, "category", "string"])
def test_blanks_are_no_cluster(firms, kind):
    names = pd.Series([f"firm {k // 2}" for k in range(400)])
    ordsurv.ordinal(firms.assign(firm=names.astype(kind)), cluster="firm", **ROLES)
    blanked = names.mask(names.index % 5 == 0, " ").astype(kind)
    with pytest.raises(ValueError, match="'firm' is blank in 80 rows"):
        ordsurv.ordinal(firms.assign(firm=blanked), cluster="firm", **ROLES)


def test_a_level_that_is_dropped_whole(firms):
    ordsurv.ordinal(firms.assign(x=firms["x"].mask(firms.index < 50)), missing="drop", **ROLES)
    with pytest.warns(UserWarning, match="rows in which 'sp' is 1, so"):
        ordsurv.ordinal(firms.assign(x=firms["x"].mask(firms["sp"] == 1)), missing="drop", **ROLES)


@pytest.mark.parametrize("code", [-999, 99.0])
def test_a_code_for_no_rating(firms, code):
    with pytest.warns(UserWarning, match=f"{code:g} counts as a level of 'sp'"):
        joint(firms.assign(sp=firms["sp"].mask(firms.index < 50, code)))


def test_numbers_sorted_as_text_and_scales_of_the_house(firms):
    text = (2 * firms["sp"]).astype(str)
    ordsurv.ordinal(outcome=text, levels=sorted({*text}, key=int))
    with pytest.warns(UserWarning, match="numbers sorted as text"):
        ordsurv.ordinal(outcome=pd.Categorical(text, ordered=True))
    own = ["A1", "A2", "B", "B1", "B2", "C", "C1"]
    ordsurv.ordinal(outcome=own, levels=own)


def test_raters_under_other_names_or_in_no_order(firms):
    fit = joint(firms, levels=iter(range(1, 7)))
    with pytest.raises(ValueError, match="'S&P' is called 'sp' in the fit"):
        fit.predict_conditional(firms.rename(columns={"sp": "S&P"}), "egan_jones")
    with pytest.warns(UserWarning, match="none of the columns"):
        fit.predict_joint(firms[["x"]])
    with pytest.raises(TypeError, match="a set has no order"):
        joint(firms, outcomes={"sp", "egan_jones"})


def test_thresholds_between_other_numbers_are_not_compared(firms):
    thinned = firms.replace({"sp": {3: 2}, "egan_jones": {2: 3}})
    found, stated = (joint(thinned, coefficients="shared", levels=x) for x in (None, range(1, 7)))
    pd.testing.assert_frame_equal(found.threshold_gaps("sp"), stated.threshold_gaps("sp"))
