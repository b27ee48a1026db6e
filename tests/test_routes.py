"""A fit's rows and its new rows may come by different routes, which change their types."""

import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import make_frame
from numpy.testing import assert_allclose

import ordsurv
from ordsurv import credit
from ordsurv.sklearn import RatioScaler, SectorRelative

FRAME = make_frame().assign(ltv=lambda f: np.array([0.7, 0.8, 0.9, 0.95])[f["count"]])
DAYS = pd.to_datetime(FRAME["count"] + 2020, format="%Y")


def cox(frame, covariates="a", **options):
    return ordsurv.cox(frame, time="month", event="event", covariates=covariates, **options)


@pytest.mark.parametrize(
    "term",
    [
        *["I(ltv > 0.8)", "ltv.between(0.7, 0.8):a", "np.floor(ltv * 10)", "region:I(ltv > 0.8)"],
        *[
            "I(ltv.gt(0.8))",
            "np.sign(ltv - 0.8)",
            "I(ltv * 100 // 10)",
            "I((ltv * 10).astype(int))",
        ],
    ],
)
def test_a_float32_at_a_cut_off_is_not_past_it(term):
    narrow = FRAME.astype({"ltv": "float32"})
    expected = cox(FRAME, term).linear_predictor(FRAME)
    assert_allclose(cox(narrow, term).linear_predictor(FRAME), expected)
    assert_allclose(cox(FRAME, term).linear_predictor(narrow), expected)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (FRAME["ltv"], FRAME["ltv"].astype("float32")),
        (FRAME["ltv"], FRAME["ltv"].map(lambda x: Decimal(f"{x:.3f}"))),
        (DAYS, DAYS.dt.date),
        (DAYS.dt.date, DAYS),
    ],
)
def test_a_level_in_another_type_is_the_same(one, other):
    for fit in (cox(FRAME.assign(k=one), **x) for x in ({"strata": "k"}, {"covariates": "C(k)"})):
        assert_allclose(*(fit.predict_survival(FRAME.assign(k=k), [9]) for k in (other, one)))


@pytest.mark.parametrize("term", ["a:C(ltv)", "C(ltv, Sum)"])
@pytest.mark.parametrize("types", [("float32", float), (float, "float32")])
def test_formulaic_gets_a_level_as_it_knows_it(term, types):
    one, other = (FRAME.astype({"ltv": kind}) for kind in types)
    fit = cox(one, term)
    assert_allclose(fit.linear_predictor(other), fit.linear_predictor(one))
    with pytest.raises(ValueError, match="never saw"):
        fit.linear_predictor(other.assign(ltv=0.81))


def test_a_float32_equals_its_widened_copy():
    narrow = FRAME["ltv"].astype("float32")
    frame = FRAME.assign(ltv=narrow, first=narrow.astype(float) - 0.1 * (FRAME["a"] > 0))
    assert_allclose(cox(frame, "I(ltv > first)").params, cox(frame, "I(a > 0)").params)


def test_records_serve_as_any_frame():
    rows = FRAME[["a", "b"]]
    prepared, scaler = credit.prepare(rows, ["a"]), RatioScaler().fit(rows)
    for transform in prepared.transform, scaler.transform:
        assert_allclose(transform(rows.to_dict("records")), transform(rows))


def test_an_arrow_dictionary_of_numbers_and_records():
    frame = FRAME.astype({"count": "category"})
    fit = cox(frame, ["a", "count"])
    for new in pa.Table.from_pandas(frame), frame.to_dict("records"):
        assert_allclose(fit.linear_predictor(new), fit.linear_predictor(frame))


@pytest.mark.parametrize("groups", [DAYS, DAYS.dt.date, FRAME["count"].map("{:03}".format)])
def test_groups_that_come_back_from_a_csv_file(groups):
    rows = pd.DataFrame({"ratio": FRAME["a"].mask(FRAME["b"] > 0), "group": groups})
    prepared = credit.prepare(rows, ["ratio"], by="group")
    again = pd.read_csv(io.StringIO(rows.to_csv(index=False)))
    assert_allclose(prepared.cap_and_fill(again)["ratio"], prepared.cap_and_fill(rows)["ratio"])


@pytest.mark.parametrize("decimals", [8, 10])
@pytest.mark.parametrize("in_the_fit", [False, True])
def test_twelfths_that_a_file_cut_short(decimals, in_the_fit):
    months = pd.DataFrame({"a": 0.0, "start": range(4, 20), "stop": range(5, 21)})
    years, ages = months / 12, FRAME["month"] / 12
    fit = cox(FRAME.assign(month=ages.round(decimals) if in_the_fit else ages))
    found = credit.lifetime_pd(
        years if in_the_fit else years.round(decimals), fit, entry="start", time="stop"
    )
    assert_allclose(found, credit.lifetime_pd(months, cox(FRAME), entry="start", time="stop"))


def test_twelfths_from_json_and_sums_of_them():
    fit = cox(FRAME.assign(month=FRAME["month"] / 12))
    years = pd.DataFrame({"a": 0.0, "start": range(4, 30), "stop": range(5, 31)}) / 12
    stepped = years.assign(start=round(4 / 12, 10) + np.arange(26) / 12)
    expected = credit.lifetime_pd(years, fit, entry="start", time="stop")
    for new in (
        pd.read_json(io.StringIO(years.to_json())),
        stepped.assign(stop=stepped.start + 1 / 12),
    ):
        assert_allclose(credit.lifetime_pd(new, fit, entry="start", time="stop"), expected)


def test_an_age_just_before_a_twelfth_is_still_before_it():
    curve = ordsurv.kaplan_meier(time=np.array([1, 5, 12, 13]) / 12, event=[1, 1, 1, 1])
    assert curve.survival(np.array([5 / 12, 1]) - 1e-9).tolist() == [0.75, 0.5]


def test_a_flag_with_a_gap_is_no_amount():
    rows = pd.DataFrame({"sector": [*"aabb"], "listed": [True, False, None, True]})
    assert SectorRelative("sector").fit_transform(rows)["listed"].tolist() == [
        True,
        False,
        None,
        True,
    ]


def test_clusters_that_were_edited_since_the_fit_are_noticed():
    rows = {name: column.to_numpy(copy=True) for name, column in FRAME.items()}
    fit = cox(rows, cluster="firm")
    rows["firm"] //= 10
    with pytest.raises(ValueError, match="changed since"):
        fit.test_proportional_hazards()
