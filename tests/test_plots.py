"""Each figure draws the right numbers, on the axes given, with nothing cut off or unlabelled."""

import subprocess
import sys
from functools import cache

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from matplotlib.text import Text
from numpy.testing import assert_allclose

import ordsurv
from ordsurv import credit, datasets, plots
from ordsurv.plots._fits import scaled_schoenfeld

mpl.use("Agg")

ODD = r"_$\oops{$"  # matplotlib would read it as broken mathematics, and hide it from a legend
SPELL = {"entry": "start", "time": "stop"}
LOANS = datasets.loan_book(600).data.replace({"region": {"east": ODD}})
LOANS[ODD] = LOANS["ltv"]
PANEL = datasets.rating_panel(300).data.replace({"sector": {"energy": ODD}})
SCENARIO = pd.DataFrame({"start": [0, 1, 0, 1], "stop": [1, 2, 1, 2], "loan": [1, 1, 2, 2]})
SCENARIO["p"] = [0.1, 0.5, 0.3, 0.0]


@cache
def fit(kind):
    terms = {"event": "default", "covariates": [ODD, "fico"]}
    ratings = {"covariates": [*datasets.RATIOS, "sector"]}
    return {
        "cox": lambda: ordsurv.cox(LOANS, **terms, **SPELL),
        "strata": lambda: ordsurv.cox(LOANS, strata="region", **terms, **SPELL),
        "weibull": lambda: ordsurv.parametric(LOANS, offset="investor", **terms, **SPELL),
        "discrete": lambda: ordsurv.discrete_hazard(LOANS, period="start", **terms),
        "curves": lambda: ordsurv.kaplan_meier(LOANS, event="default", by="region", **SPELL),
        "ordinal": lambda: ordsurv.ordinal(PANEL, outcome="sp", missing="drop", **ratings),
        "joint": lambda: ordsurv.multivariate_ordinal(
            PANEL, outcomes=["sp", "moodys"], by="sector", **ratings
        ),
    }[kind]()


def lifetime():
    return credit.lifetime_pd(SCENARIO, "p", loan="loan", **SPELL)


FIGURES = {
    "kaplan-meier": lambda **ax: plots.survival(fit("curves"), **ax),
    "cox": lambda **ax: plots.survival(fit("strata"), LOANS[:2], **ax),
    "weibull": lambda **ax: plots.survival(fit("weibull"), LOANS[:2], range(60), **ax),
    "discrete": lambda **ax: plots.survival(fit("discrete"), LOANS[:2], **ax),
    "incidence": lambda **ax: plots.incidence(LOANS, cause="cause", by="region", **SPELL, **ax),
    "incidence result": lambda **ax: plots.incidence(
        ordsurv.cumulative_incidence(LOANS, cause="cause", **SPELL), of=1, **ax
    ),
    "baselines": lambda **ax: plots.baseline_hazard({ODD: fit("strata"), 2: fit("weibull")}, **ax),
    "rates": lambda **ax: plots.baseline_hazard(fit("discrete"), LOANS[:1], cumulative=False, **ax),
    "coefficients": lambda **ax: plots.coefficients({"a": fit("cox"), ODD: fit("joint")}, **ax),
    "schoenfeld": lambda **ax: plots.schoenfeld(fit("cox"), ODD, **ax),
    "probabilities": lambda **ax: plots.rating_probabilities(
        fit("joint"), PANEL, "size", rater="moodys", **ax
    ),
    "thresholds": lambda **ax: plots.thresholds(fit("joint"), **ax),
    "correlations": lambda **ax: plots.correlations(fit("joint"), **ax),
    "one group": lambda **ax: plots.correlations(fit("joint"), ODD, **ax),
    "power": lambda **ax: plots.power_curve(
        {ODD: credit.power_curve(LOANS, default="default", risk="ltv")}, **ax
    ),
    "calibration": lambda **ax: plots.calibration(
        credit.calibration(default=[0, 1, 0], probability=[0, 0.5, 0.4], grade=[ODD, "b", "b"]),
        **ax,
    ),
    "misclassification": lambda **ax: plots.misclassification(
        credit.misclassification(actual=[1, 22], predicted=[3, 20]), **ax
    ),
    "migration": lambda **ax: plots.migration(
        credit.generator(pd.DataFrame([[0.9, 0.1], [0, 1]], [ODD, "D"], [ODD, "D"])), **ax
    ),
    "term structure": lambda **ax: plots.term_structure({ODD: lifetime()}, SCENARIO["stop"], **ax),
}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.filterwarnings("ignore::DeprecationWarning:scipy")
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FIGURES)
def test_it_is_labelled_and_fits_its_figure(name):
    ax = FIGURES[name]()
    ax.figure.canvas.draw()
    assert ax.get_xlabel()
    assert ax.get_ylabel() or name == "coefficients"
    box, page = ax.get_tightbbox(), ax.figure.bbox.padded(1)
    assert page.contains(*box.min)
    assert page.contains(*box.max)


@pytest.mark.parametrize("name", FIGURES)
def test_it_draws_on_the_axes_given(name):
    plt.close("all")  # the manual's examples leave theirs open
    ax = plt.figure().subplots()
    assert FIGURES[name](ax=ax) is ax
    assert ax.has_data()
    assert len(plt.get_fignums()) == 1


def test_survival_and_the_numbers_at_risk():
    ax = plots.survival(ordsurv.kaplan_meier(time=[1, 2, 2, 4], event=[1, 1, 0, 0]))
    assert_allclose(ax.lines[0].get_xydata(), [[0, 1], [1, 0.75], [2, 0.5], [4, 0.5]])
    written = {text.xy[0]: text.get_text() for text in ax.texts if text.get_text().isdigit()}
    assert [written[age] for age in (0, 1, 2, 3, 4)] == ["4", "4", "3", "1", "1"]
    shown = [text.get_text() for text in FIGURES["kaplan-meier"]().get_legend().findobj(Text)]
    assert ODD.replace("$", r"\$") in shown


def test_baselines_are_the_hazard_at_zero():
    zero, times = {ODD: [0.0], "fico": [0.0], "investor": [0.0]}, [0, 0.5, 1]
    for kind in "cox", "weibull":
        drawn = plots.baseline_hazard(fit(kind), times=times).lines[0].get_ydata()
        assert_allclose(np.exp(-drawn), fit(kind).predict_survival(zero, times).iloc[0], 1e-9)


def test_scaled_schoenfeld_residuals():
    times, _, estimates, *_ = scaled_schoenfeld(cox := fit("cox"), None)
    residuals = cox.residuals("schoenfeld")
    assert_allclose(times, LOANS["stop"][residuals.index])
    assert_allclose(estimates, cox.params + cox.events * residuals @ cox.cov, 1e-5)


def test_coefficients_leave_out_what_is_not_one():
    for kind in "cox", "weibull", "discrete":
        drawn = plots.coefficients(fit(kind)).lines[0].get_xdata()
        assert_allclose(drawn, fit(kind).params[[ODD, "fico"]])
    drawn = plots.thresholds(fit("ordinal")).lines[0].get_xdata()
    assert_allclose(drawn, fit("ordinal").params.filter(like="|")[::-1])


def test_terms_beyond_the_slopes():
    terms = {"covariates": ["size"], "scale": ["leverage"], "missing": "drop"}
    scaled = ordsurv.ordinal(PANEL, outcome="sp", **terms)
    assert_allclose(plots.coefficients(scaled).lines[0].get_xdata(), scaled.params[-2:])
    assert len(plots.rating_probabilities(scaled, PANEL, "leverage").collections) == 6


def test_power_and_term_structure_draw_their_numbers():
    power = credit.power_curve(default=[1, 0, 1, 0, 0], risk=[3, 2, 2, 2, 1])
    assert_allclose(plots.power_curve(power).lines[0].get_xydata(), power.curve)
    ax = plots.term_structure(lifetime(), SCENARIO["stop"], weights=[1, 1, 3, 3])
    assert_allclose(ax.lines[0].get_xydata(), [[1, 0.25], [2, (0.55 + 0.9) / 4]])


def test_wrong_arguments_are_named():
    with pytest.raises(TypeError, match="kaplan_meier"):
        plots.survival(LOANS)
    with pytest.raises(ValueError, match="pass times="):
        plots.survival(fit("weibull"), LOANS[:1])
    with pytest.raises(ValueError, match="28 rows apart"):
        plots.survival(fit("cox"), LOANS)
    with pytest.raises(ValueError, match="not 'age'"):
        plots.schoenfeld(fit("cox"), "age")


def test_without_matplotlib_the_cure_is_named():
    script = "import sys; sys.modules['matplotlib'] = None; import ordsurv.credit, ordsurv.plots"
    run = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert "ImportError: ordsurv.plots needs matplotlib: pip install matplotlib" in run.stderr


def test_cohorts_are_compounded_over_the_years_asked_for():
    roles = {"obligor": "obligor", "date": "date", "rating": "rating", "start": "2010-01-01"}
    actions, grades = ordsurv.datasets.rating_histories().data, ordsurv.datasets.GRADES[::-1]
    cohorts = credit.cohort_migration(actions, levels=grades, end="2020-01-01", **roles)
    shades = plots.migration(cohorts, years=2).images[0].get_array()
    np.testing.assert_allclose(shades, (cohorts.matrix.values @ cohorts.matrix.values).clip(1e-4))
    with pytest.raises(ValueError, match="whole number"):
        plots.migration(cohorts, years=1.5)


def test_a_term_structure_refuses_times_in_another_order():
    rows = pd.DataFrame({"start": range(4), "stop": range(1, 5), "chance": 0.1})
    result = credit.lifetime_pd(rows[::-1], "chance", entry="start", time="stop")
    with pytest.raises(ValueError, match="must have the same index"):
        plots.term_structure(result, rows["stop"])


def test_survival_at_given_times():
    curves = ordsurv.kaplan_meier(LOANS, **SPELL, event="default")
    assert plots.survival(curves, times=[6, 12]).lines[0].get_xdata().max() == 12
    fit = ordsurv.discrete_hazard(
        LOANS, period="stop", event="default", covariates=["ltv"], baseline="np.log(stop)"
    )
    line = plots.survival(fit, {"ltv": [0.8]}, [12, 24]).lines[0]
    assert_allclose(line.get_ydata(), fit.predict_survival({"ltv": [0.8]}, [12, 24]).iloc[0])
    assert line.get_drawstyle() == "default"


def test_no_times_to_draw():
    with pytest.raises(ValueError, match="times is empty"):
        plots.survival(ordsurv.kaplan_meier(time=[1, 2], event=[1, 0]), times=[])


def monthly_book(months, rows=60_000):
    rng = np.random.default_rng(0)
    age = rng.geometric(0.02, rows)
    return pd.DataFrame(
        {"age": age.clip(None, months), "event": age <= months, "x": rng.random(rows)}
    )


@pytest.mark.parametrize("months", [12, 24, 36, 50])
def test_a_level_hazard_on_whole_months_is_drawn_level(months):
    fitted = ordsurv.cox(monthly_book(months), time="age", event="event", covariates="x")
    ax = plots.baseline_hazard(fitted, pd.DataFrame({"x": [0.5]}), cumulative=False)
    assert_allclose(ax.lines[0].get_ydata(), -np.log(0.98), rtol=0.12)


def test_a_stratum_is_drawn_only_as_far_as_its_events():
    book = pd.concat(
        [monthly_book(5, 2000).assign(s="young"), monthly_book(40, 2000).assign(s="z")]
    )
    fitted = ordsurv.cox(book, time="age", event="event", covariates="x", strata="s")
    new = pd.DataFrame({"x": 0.5, "s": ["young", "z"]}, index=["same", "same"])
    for ax in (
        plots.survival(fitted, new),
        plots.baseline_hazard(fitted),
        plots.baseline_hazard(fitted, new, cumulative=False),
    ):
        assert [line.get_xdata()[-1] for line in ax.lines] == [5, 40]


def test_calendar_time_starts_at_the_first_entry():
    book = monthly_book(15, 500).eval("year = age + 2005").assign(start=2005)
    ax = plots.survival(ordsurv.kaplan_meier(book, time="year", entry="start", event="event"))
    assert ax.lines[0].get_xdata()[0] == pytest.approx(2005)
    assert "0" not in [text.get_text() for text in ax.texts]


def test_a_penalised_fit_is_drawn_without_a_band():
    fitted = ordsurv.cox(LOANS, event="default", covariates="ltv", l2=0.01, **SPELL)
    ax = plots.survival(fitted, LOANS[:1])
    assert (len(ax.lines), len(ax.collections)) == (1, 0)


def test_probabilities_along_a_factor_of_numbers():
    panel = PANEL.assign(band=np.digitize(PANEL["size"], PANEL["size"].quantile([0.3, 0.6])))
    fitted = ordsurv.ordinal(panel, outcome="sp", covariates="C(band)", missing="drop")
    assert plots.rating_probabilities(fitted, panel, "band").get_xlim() == (0, 2)


def test_a_term_structure_by_date():
    dates = pd.to_datetime(["2025-03-31", "2025-06-30"] * 2).to_series(SCENARIO.index)
    line = plots.term_structure(lifetime(), dates).lines[0]
    assert [*map(str, line.get_xdata())] == ["2025-03-31", "2025-06-30"]
    assert_allclose(line.get_ydata(), [0.2, 0.425])


def test_what_cannot_be_drawn_is_named():
    curves = ordsurv.cumulative_incidence(LOANS, cause="cause", **SPELL)
    with pytest.raises(TypeError, match="'by' cannot apply"):
        plots.incidence(curves, by="region")
    with pytest.raises(ValueError, match="'weights' is negative"):
        plots.term_structure(lifetime(), SCENARIO["stop"], weights=[1, 1, -1, 1])
    with pytest.raises(ValueError, match="at least two times"):
        plots.baseline_hazard(fit("cox"), times=[12], cumulative=False)
    banded = LOANS.assign(band=pd.cut(LOANS["stop"], [0, 12, 999]))
    with pytest.raises(ValueError, match="column 'band' held"):
        plots.survival(ordsurv.discrete_hazard(banded, period="band", event="default"), banded[:1])


def test_the_area_under_a_rate_is_the_cumulative_hazard_in_a_seasoned_pool():
    book = {"age": [10, 11, 12, 12], "event": [1, 1, 1, 0], "n": [150, 10, 10, 830]}
    fitted = ordsurv.cox(book, time="age", event="event", counts="n")
    ages, rates = plots.baseline_hazard(fitted, cumulative=False).lines[0].get_data()
    assert_allclose(np.diff(ages) @ rates[:-1], fitted.baseline_cumulative_hazard([12]))


def test_schoenfeld_bars_mind_neither_the_units_of_weights_nor_copies_in_a_cluster():
    def bars(rows, **roles):
        fitted = ordsurv.cox(
            rows, event="default", covariates="ltv", ties="breslow", **SPELL, **roles
        )
        return np.array(plots.schoenfeld(fitted, "ltv").collections[0].get_segments())

    plain = bars(LOANS)
    assert_allclose(bars(LOANS.assign(w=1024), weights="w"), plain)
    assert_allclose(bars(pd.concat([LOANS] * 4), cluster="loan"), plain)


def test_slips_in_a_figures_arguments_are_named():
    curve = ordsurv.kaplan_meier(time=[1, 2, 3], event=[1, 0, 1])
    with pytest.raises(TypeError, match="ax must be one matplotlib Axes"):
        plots.survival(curve, ax=plt.subplots(1, 2)[1])
    with pytest.raises(TypeError, match="at_risk must be True or False"):
        plots.survival(curve, at_risk=[1, 2])
    with pytest.raises(ValueError, match="'cumulative_pd' is missing"):
        plots.term_structure(pd.DataFrame({"cumulative_pd": [0.1, np.nan]}), [1, 2])
    with pytest.raises(ValueError, match="empty"):
        plots.migration(pd.DataFrame())
