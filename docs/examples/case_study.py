"""The case study of Hirk, Hornik and Vana (2019), on a simulated panel of its size."""

import argparse
from itertools import product
from pathlib import Path
from time import perf_counter

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import ordsurv
from ordsurv.datasets import RATERS, RATIOS, rating_panel

STYLES = [("#0072B2", "o"), ("#E69F00", "s"), ("#009E73", "^")]


def fit_eight(data: pd.DataFrame) -> dict[tuple[str, str, str], ordsurv.MultivariateOrdinalResult]:
    choices = product(["probit", "logit"], ["shared", "separate"], ["one", "by sector"])
    return {
        (link, coefficients, matrices): ordsurv.multivariate_ordinal(
            data,
            outcomes=RATERS,
            covariates=" + ".join([*RATIOS, "C(year)"]),
            link=link,
            coefficients=coefficients,
            by="sector" if matrices == "by sector" else None,
            cluster="firm",
        )
        for link, coefficients, matrices in choices
    }


def draw_intervals(ax: Axes, series: dict[str, pd.DataFrame], **labels: str) -> None:
    """Each table has `estimate`, `lower`, `upper` and `true`, by its labels on the x axis."""
    for k, (name, table) in enumerate(series.items()):
        x = np.arange(len(table)) + 0.2 * (k - (len(series) - 1) / 2)
        arms = np.abs(table[["lower", "upper"]].to_numpy().T - table["estimate"].to_numpy())
        colour, marker = STYLES[k]
        ax.errorbar(x, table["estimate"], arms, fmt=marker, color=colour, markersize=4, label=name)
        ax.plot(x, table["true"], "k_", markersize=9, label="true" if k == 0 else None)
    ax.set_xticks(range(len(table)), table.index, rotation=45, ha="right", rotation_mode="anchor")
    ax.set(**labels)
    ax.legend(fontsize="small")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figures", type=Path, default=Path(__file__).parent / "figures")
    folder = parser.parse_args().figures
    panel = rating_panel(1427, years=15, link="logit", by_sector=True, year_effects=True)
    start = perf_counter()
    fits = fit_eight(panel.data)
    print(f"Eight fits to {len(panel.data):,} firm-years in {perf_counter() - start:.1f} s\n")
    ranking = ordsurv.compare(fits).sort_values("bic")
    print(ranking.rename_axis(["link", "coefficients", "matrices"]).round(1).to_string())

    best, true = fits[ranking.index[0]], panel.params
    summary = best.summary().assign(true=true)[["estimate", "lower", "upper", "true"]]
    gaps = best.threshold_gaps("sp")[["estimate", "lower", "upper"]]
    gaps["true"] = [true[name] - true["sp:" + name.partition(":")[2]] for name in gaps.index]
    odds = np.exp(summary.filter(like="C(year)", axis=0)).rename(lambda name: name[-5:-1])
    correlations = summary.filter(like="corr(", axis=0)
    for table in (gaps, odds, correlations):
        print(f"\n{table.round(3)}")

    def part(table: pd.DataFrame, prefix: str) -> pd.DataFrame:
        return table.filter(like=prefix, axis=0).rename(
            lambda n: n.removeprefix(prefix).strip("[]")
        )

    figure, (left, middle, right) = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
    by_rater = {rater: part(gaps, f"{rater}:") for rater in RATERS[1:]}
    draw_intervals(left, by_rater, title="Threshold less that of sp", ylabel="log odds")
    left.axhline(0, color="grey", linewidth=0.8)
    draw_intervals(middle, {"estimate": odds}, title="Year effects", ylabel="odds ratio to 2010")
    pairs = dict.fromkeys(name.partition("[")[0] for name in correlations.index)
    by_pair = {pair: part(correlations, pair) for pair in pairs}
    draw_intervals(right, by_pair, title="Correlations by sector", ylabel="correlation")
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / "case_study.png", dpi=90)


if __name__ == "__main__":
    main()
