"""Each figure, built and drawn. matplotlib takes nearly all the time, in the peer too."""

from functools import cache
from types import SimpleNamespace

import matplotlib.pyplot as plt
import pandas as pd
from credit_races import published, scenario
from inputs import SPELL, TIMES, loans, names, panel, ratings
from races import Peer, Race, peer_module
from validation_races import graded

import ordsurv
from ordsurv import credit, plots

ROWS = 200_000


@cache
def results() -> SimpleNamespace:
    book, grades, scored, ages = loans(ROWS, 8), ratings(ROWS, 8, 7), graded(ROWS), scenario(ROWS)
    return SimpleNamespace(
        book=book,
        grades=grades,
        ages=ages,
        curve=ordsurv.kaplan_meier(book, **SPELL),
        cox=ordsurv.cox(book, covariates=names(8), **SPELL),
        ordinal=ordsurv.ordinal(grades, outcome="rating", covariates=names(8)),
        joint=ordsurv.multivariate_ordinal(panel(1000), outcomes=["y0", "y1", "y2"]),
        power=credit.power_curve(scored, default="default", risk="risk"),
        calibration=credit.calibration(scored, default="default", probability="p", grade="grade"),
        errors=credit.misclassification(scored, actual="grade", predicted="guess"),
        lifetime=credit.lifetime_pd(ages, "p", "q", loan="loan", entry="start", time="stop"),
        importances=pd.DataFrame(0.1, names(8), ["importance", "std", "forest"]),
    )


def drawn(ax) -> int:
    ax.figure.canvas.draw()
    plt.close(ax.figure)
    return len(ax.get_children())


def lifelines_curve(found: SimpleNamespace):
    return peer_module("lifelines").KaplanMeierFitter().fit(found.book["time"], found.book["event"])


FIGURES = {
    "survival, Kaplan-Meier": lambda x: plots.survival(x.curve),
    "survival, Cox": lambda x: plots.survival(x.cox, x.book[:3]),
    "incidence": lambda x: plots.incidence(x.book, time="time", cause="cause"),
    "baseline_hazard": lambda x: plots.baseline_hazard(x.cox, times=TIMES),
    "coefficients": lambda x: plots.coefficients(x.cox),
    "schoenfeld": lambda x: plots.schoenfeld(x.cox, "x0"),
    "rating_probabilities": lambda x: plots.rating_probabilities(x.ordinal, x.grades, "x0"),
    "thresholds": lambda x: plots.thresholds(x.ordinal),
    "correlations": lambda x: plots.correlations(x.joint),
    "power_curve": lambda x: plots.power_curve(x.power),
    "calibration": lambda x: plots.calibration(x.calibration),
    "misclassification": lambda x: plots.misclassification(x.errors),
    "migration": lambda _: plots.migration(published()),
    "term_structure": lambda x: plots.term_structure(x.lifetime, x.ages["stop"]),
    "importances": lambda x: plots.importances(x.importances),
}
LIFELINES = Peer(
    lambda fit, _: drawn(fit.plot(at_risk_counts=True)), setup=lifelines_curve, rtol=None
)
RACES = [
    Race(
        f"plots.{title}",
        results,
        lambda found, _, draw=draw: drawn(draw(found)),
        {"lifelines": LIFELINES} if "Kaplan" in title else {},
    )
    for title, draw in FIGURES.items()
]
