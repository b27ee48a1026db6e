"""Fit the three models to simulated data, and print each beside the true values."""

from time import perf_counter
from typing import Any

import pandas as pd

import ordsurv
from ordsurv.datasets import RATERS, RATIOS, loan_book, rating_panel


def show(model: Any, data: pd.DataFrame, true: "pd.Series[float]", **arguments: Any) -> None:
    start = perf_counter()
    fit = model(data, **arguments)
    milliseconds = 1000 * (perf_counter() - start)
    table = pd.DataFrame({"true": true, "estimate": fit.params, "std_error": fit.bse}, true.index)
    table["errors_off"] = (table["estimate"] - table["true"]) / table["std_error"]
    heading = str(fit).partition("\n\n")[0]
    print(f"{heading}\nFitted in {milliseconds:.0f} ms\n\n{table.round(4).to_string()}\n\n")


def main() -> None:
    book = loan_book(20_000)
    spell = {"entry": "start", "time": "stop", "event": "default"}
    covariates = "ltv + fico + unemployment + investor"
    show(ordsurv.cox, book.data, book.params, covariates=covariates, cluster="loan", **spell)

    panel = rating_panel(4000)
    shared = {"covariates": RATIOS, "link": "probit", "cluster": "firm"}
    true = panel.params.rename(lambda name: name.removeprefix("sp:")).filter(regex="^[^:(]*$")
    show(ordsurv.ordinal, panel.data, true, outcome="sp", missing="drop", **shared)

    raters = {"outcomes": RATERS, "coefficients": "shared"}
    show(ordsurv.multivariate_ordinal, panel.data, panel.params, **raters, **shared)
    print(f"Vector instructions: {ordsurv.build_info()['simd']}")


if __name__ == "__main__":
    main()
