"""Rating scales, and the agency panel."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from ordsurv import credit

SP = "AAA AA+ AA AA- A+ A A- BBB+ BBB BBB- BB+ BB BB- B+ B B- CCC+ CCC CCC- CC C D"
MOODYS = "Aaa Aa1 Aa2 Aa3 A1 A2 A3 Baa1 Baa2 Baa3 Ba1 Ba2 Ba3 B1 B2 B3 Caa1 Caa2 Caa3 Ca C"
FORMS = [
    "{}",
    " {}\u00a0",
    "{} *-",
    "{}*+",
    "{} /*+",
    "{} *",
    "{}/Negative",
    "{} Stable",
    "{}/Stable/A-2",
    "{}/Watch Neg/A-1+",
    "{}/Negative/B",
    "{}/Stable/--",
    "{}/F1+",
    "{} (CwNeg)",
    "{} (Negative Outlook)",
    "{} RWN",
    "(P){}",
    "(P){} (sf)",
    "{}u",
    "{}pi",
    "{}(EXP)sf",
    "{}u *\u2212",
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("scale", [SP, MOODYS], ids=["sp", "moodys"])
def test_every_grade_in_every_dress(scale, form):
    written = [form.format(grade) for grade in scale.split()]
    for change in str, str.lower, str.upper, lambda text: text.replace("-", " \u2013"):
        assert_array_equal(credit.notch([*map(change, written)]), np.arange(len(written)) + 1)


REFUSED = "A-1 A-1+ A-3 P-2 F1 brAA AA(mex) Aa2.mx twAA CC+ Baa4 AAA+ Aaa1 A1+ BB/B A/A2 N/A 7 *-"


@pytest.mark.parametrize("text", REFUSED.split())
def test_what_is_no_grade_is_quoted(text):
    with pytest.raises(ValueError, match="column 'sp'") as caught:
        credit.notch(pd.Series(["A", text], name="sp"))
    assert repr(text) in str(caught.value)
    assert_array_equal(credit.notch(["A", text], errors="missing"), [6, np.nan])


def test_withdrawn_is_never_default():
    unrated = ["NR", "wr", "WDsf", " ", "", None, np.nan, pd.NA]
    assert np.isnan(credit.notch(unrated)).all()
    assert credit.investment_grade(unrated).isna().all()
    assert credit.letter_class(unrated).isna().all()
    assert np.isnan(credit.notch(np.full(2, np.nan))).all()


@pytest.mark.parametrize(
    "holder",
    [
        list,
        lambda x: np.array(x, object),
        lambda x: pd.Series(x, dtype="string"),
        lambda x: pd.Series(x, dtype="category"),
        lambda x: pd.Series(x, dtype=pd.ArrowDtype(pa.string())),
        lambda x: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(x).dictionary_encode())),
        pl.Series,
        lambda x: pl.Series(x, dtype=pl.Categorical),
        lambda x: pa.chunked_array([x]),
        pa.array,
    ],
)
def test_any_holder_of_text(holder):
    assert_array_equal(credit.notch(holder(["Baa", None, "SD", "Baa"])), [9, np.nan, 22, 9])


def test_results_take_the_form_of_the_argument():
    assert credit.notch("BB") == 12
    assert credit.rating_label(12) == "BB"
    assert credit.investment_grade("BBB-") is True
    assert credit.letter_class("BB-") == "BB"
    assert credit.notch([]).shape == (0,)
    assert_array_equal(credit.notch([["A", "B"], ["C", None]]), [[6, 15], [21, np.nan]])
    frame = pd.DataFrame({"sp": ["A", "B"], "moodys": ["Ca", None]}, index=[7, 7])
    assert credit.notch(frame).equals(pd.DataFrame({"sp": [6.0, 15], "moodys": [20, None]}, [7, 7]))
    assert credit.letter_class(frame)["moodys"].cat.ordered
    for function in credit.notch, credit.investment_grade, credit.letter_class:
        assert function(frame["sp"]).index.equals(frame.index)


def test_labels_round_halves_to_the_worse():
    assert [*credit.rating_label(range(1, 23))] == SP.split()
    assert [*credit.rating_label(range(1, 23), "moodys")] == [*MOODYS.split(), "C"]
    assert [*credit.rating_label([0.5, 2.5, 10.49, 10.5, np.nan])] == [
        "AAA",
        "AA",
        "BBB-",
        "BB+",
        None,
    ]
    with pytest.raises(ValueError, match="outside 1 to 22"):
        credit.rating_label([23])


def test_classes_put_the_worst_first():
    classes = credit.letter_class(["AA-", "CCC+", "Ca", "C", "RD", "Baa3", "BB+"])
    assert [*classes] == ["AA", "CCC", "CCC", "CCC", "D", "BBB", "BB"]
    assert [*classes.categories] == ["D", "CCC", "B", "BB", "BBB", "A", "AA", "AAA"]
    assert classes.ordered
    moodys = credit.letter_class(["Caa1", "Ca", "C", "D", "Aaa"], "moodys")
    assert [*moodys] == ["Caa", "Caa", "C", "C", "Aaa"]
    assert moodys.categories[0] == "C"
    assert [*credit.investment_grade(["Baa3", "BB+", "D"])] == [True, False, False]


ACTIONS = pd.DataFrame(
    [
        ("b", "2020-12-31", "S&P", "BB"),
        ("a", "2020-09-01", "S&P", "A-"),
        ("a", "2020-02-01", "S&P", "A+"),
        ("a", "2020-09-01", "s&p ", "A"),
        ("a", "2020-03-01", "Fitch", "AA"),
        ("a", "2022-01-01", "Fitch", "BBB"),
        ("a", "2022-06-01", "Fitch", "WD"),
    ],
    columns=["firm", "date", "agency", "rating"],
)
ROLES = {name: name for name in ACTIONS}


@pytest.mark.parametrize("holder", [pd.DataFrame, pl.from_pandas, lambda x: x.astype("category")])
def test_panel_keeps_each_agencys_last_rating_of_the_year(holder):
    panel = credit.rating_panel(holder(ACTIONS), **ROLES)
    assert [*panel.columns] == ["firm", "year", "Fitch", "S&P"]
    assert panel.astype(object).where(panel.notna(), "").to_numpy().tolist() == [
        ["a", 2020, "AA", "A"],
        ["a", 2022, "WD", ""],
        ["b", 2020, "", "BB"],
    ]
    counts = credit.co_ratings(panel, ["S&P", "Fitch"])
    assert counts.to_dict() == {"S&P + Fitch": 1, "S&P": 1, "none": 1}


def test_a_withdrawal_as_a_missing_notch_ends_the_rating():
    panel = credit.rating_panel(ACTIONS.assign(rating=credit.notch(ACTIONS["rating"])), **ROLES)
    assert_array_equal(panel["Fitch"], [3, np.nan, np.nan])


def test_import_leaves_the_slow_packages_out():
    slow = "{'scipy.stats', 'scipy.optimize', 'matplotlib', 'sklearn', 'formulaic'}"
    script = f"import sys, ordsurv.credit; print({slow} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize("dtype", [None, "string", "category", pd.ArrowDtype(pa.string())])
def test_a_panel_keeps_the_type_of_its_ratings(dtype):
    actions = {"firm": ["p", "q"], "date": ["2020-01-01"] * 2, "agency": ["sp", "fitch"]}
    actions["rating"] = pd.Series(["AA", "BB"], dtype=dtype)
    panel = credit.rating_panel(actions, **{role: role for role in actions})
    assert panel["sp"].dtype == actions["rating"].dtype
    assert panel["firm"].dtype == pd.Series(actions["firm"]).dtype
