"""The simulation study of Hirk, Hornik and Vana (2019), pairwise beside tripletwise."""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import combinations, product
from pathlib import Path
from time import perf_counter

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from tqdm import tqdm

import ordsurv
from ordsurv.datasets import latent_errors

SIZES = [75, 100, 200, 300, 400, 500, 700, 1000, 2000, 3000, 4000, 5000]
LINKS = ["probit", "logit"]
CORRELATIONS = {"high": [0.9, 0.85, 0.8], "moderate": [0.6, 0.5, 0.55], "low": [0.3, 0.2, 0.25]}
THRESHOLDS = {"a": [-1.5, -0.4, 1.0], "b": [-1.0, 0.4, 1.5], "c": [-1.8, -0.6, 0.5, 1.7]}
SLOPES = {"a": [1.2, -0.5, -1.0], "b": [1.0, -0.6, -0.8], "c": [0.8, -0.4, -1.1]}
RATERS, COLUMNS = list(SLOPES), ["x1", "x2", "x3"]
GROUPS = [*CORRELATIONS] * 2  # the design with a correlation matrix for each of six groups
KINDS = ["thresholds", "coefficients", "correlations"]
COLOURS = dict(zip(CORRELATIONS, ["#0072B2", "#E69F00", "#009E73"], strict=True))

Design = tuple[str, str, int, int]  # link, correlation (or "groups"), rows in a group, seed


def simulate(
    link: str, strengths: list[str], rows: int, seed: int
) -> tuple[pd.DataFrame, pd.Series]:
    rng = np.random.default_rng([seed, rows])
    frame = pd.DataFrame(rng.standard_normal((rows * len(strengths), 3)), columns=COLUMNS)
    frame["group"] = np.repeat(range(len(strengths)), rows)
    true, errors = {}, []
    for group, strength in enumerate(strengths):
        ab, ac, bc = CORRELATIONS[strength]
        matrix = [[1, ab, ac], [ab, 1, bc], [ac, bc, 1]]
        errors.append(latent_errors(matrix, rows, link, int(rng.integers(2**62))))
        for (j, k), rho in zip(combinations(RATERS, 2), CORRELATIONS[strength], strict=True):
            true["correlations", f"corr({j},{k})[{group}]"] = rho
    for rater, error in zip(RATERS, np.vstack(errors).T, strict=True):
        frame[rater] = np.digitize(frame[COLUMNS] @ SLOPES[rater] + error, THRESHOLDS[rater])
        for k, threshold in enumerate(THRESHOLDS[rater]):
            true["thresholds", f"{rater}:{k}|{k + 1}"] = threshold
        for column, slope in zip(COLUMNS, SLOPES[rater], strict=True):
            true["coefficients", f"{rater}:{column}"] = slope
    return frame, pd.Series(true)


def fit_one(likelihood: str, design: Design) -> pd.DataFrame:
    link, strength, rows, seed = design
    frame, true = simulate(link, GROUPS if strength == "groups" else [strength], rows, seed)
    with warnings.catch_warnings(action="ignore", category=ordsurv.ConvergenceWarning):
        fit = ordsurv.multivariate_ordinal(
            frame, outcomes=RATERS, covariates=COLUMNS, link=link, by="group",
            likelihood=likelihood, threads=1,
        )  # fmt: skip
    kinds, names = (true.index.get_level_values(k) for k in (0, 1))
    summary = fit.summary().reindex(names)
    miss = summary["estimate"].to_numpy() - true.to_numpy()
    covered = np.abs(miss) <= (summary["upper"] - summary["estimate"]).to_numpy()
    return pd.DataFrame(
        {"likelihood": likelihood, "link": link, "correlation": strength, "n": rows, "kind": kinds}
        | {"name": names, "relative": 100 * miss / np.abs(true.to_numpy()), "mse": miss**2}
        | {"coverage": 100.0 * covered if fit.converged else np.nan, "converged": fit.converged}
    )


def fit_all(likelihood: str, designs: list[Design]) -> pd.DataFrame:
    start = perf_counter()
    with ProcessPoolExecutor() as pool:
        fits = pool.map(partial(fit_one, likelihood), designs, chunksize=20)
        tables = list(tqdm(fits, desc=likelihood, total=len(designs), unit="fit"))
    stuck = pd.Series([t["n"][0] for t in tables if not t["converged"][0]], dtype=int)
    print(f"{len(designs):,} {likelihood} fits in {perf_counter() - start:.0f} s")
    print(f"  with no interior maximum, by n: {stuck.value_counts().sort_index().to_dict()}")
    return pd.concat(tables, ignore_index=True)


def by_parameter(results: pd.DataFrame) -> pd.DataFrame:
    keys = ["likelihood", "link", "correlation", "n", "kind", "name"]
    means = results.groupby(keys)[["relative", "mse", "coverage"]].mean()
    return means.assign(bias=means.pop("relative").abs())


def draw(table: pd.DataFrame, measure: str, label: str, path: Path) -> None:
    curves = table[measure].groupby(["link", "kind", "correlation", "likelihood", "n"]).mean()
    figure, axes = plt.subplots(
        2, 3, figsize=(10, 5.5), sharex=True, sharey=True, layout="constrained"
    )
    for ax, (link, kind) in zip(axes.flat, product(LINKS, KINDS), strict=True):
        for strength, colour in COLOURS.items():
            for likelihood, style in [("pairwise", "-"), ("tripletwise", "x")]:
                curve = curves[link, kind, strength, likelihood]
                ax.plot(curve, style, color=colour, markersize=4, label=f"{strength}, {likelihood}")
        ax.set(
            title=f"{link}: {kind}", xscale="log", yscale="log" if measure == "mse" else "linear"
        )
        ax.set_xticks([100, 500, 1000, 5000], ["100", "500", "1,000", "5,000"])
        if measure == "coverage":
            ax.axhline(95, color="grey", linewidth=0.8)
    figure.supylabel(label)
    axes[1, 1].set_xlabel("subjects")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=100, help="data sets for each design")
    parser.add_argument("--figures", type=Path, default=Path(__file__).parent / "figures")
    arguments = parser.parse_args()
    likelihoods = ["pairwise", "tripletwise"]
    designs = list(product(LINKS, CORRELATIONS, SIZES, range(arguments.repeats)))
    table = by_parameter(pd.concat(fit_all(likelihood, designs) for likelihood in likelihoods))
    grouped = list(product(LINKS, ["groups"], [100], range(10 * arguments.repeats)))
    groups = by_parameter(pd.concat(fit_all(likelihood, grouped) for likelihood in likelihoods))

    pd.set_option("display.width", 120, "display.max_columns", 20, "display.precision", 4)
    print("\nMeans over parameters and correlation matrices; bias and coverage in percent")
    print(table.groupby(["link", "n", "likelihood"]).mean().unstack())
    print("\nMean squared error of the correlations at n = 500")
    at_500 = table.query("n == 500 and kind == 'correlations'")["mse"]
    print(at_500.groupby(["link", "likelihood", "correlation"]).mean().unstack())
    print("\nLargest absolute bias in percent: one group of 100, then six groups of 100")
    for some in (table.query("n == 100"), groups):
        print(some["bias"].groupby(["link", "likelihood", "kind"]).max().unstack())

    arguments.figures.mkdir(parents=True, exist_ok=True)
    labels = {"bias": "absolute bias (%)", "mse": "mean squared error", "coverage": "coverage (%)"}
    for measure, label in labels.items():
        draw(table, measure, label, arguments.figures / f"simulation_{measure}.png")


if __name__ == "__main__":
    main()
