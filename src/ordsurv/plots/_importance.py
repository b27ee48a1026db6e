"""The columns that a predictor of ratings leans on."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ordsurv._design.options import whole_number
from ordsurv.plots import _style as style


def importances(table: pd.DataFrame, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """The `top` rows of `sklearn.importances` as bars, with the forest's shares on the right."""
    style.check_kind(table, pd.DataFrame, "sklearn.importances")
    if not {"importance", "std", "forest"} <= {*table.columns}:
        raise TypeError("this figure needs the result of sklearn.importances, not another frame")
    shown = table.nlargest(whole_number("top", top, 1, 150), "importance")
    label = "Rise in RMSE when permuted (notches), \N{PLUS-MINUS SIGN} one deviation"
    ax, place = style.axes(ax, label, "", (7.5, 1.3 + 0.28 * len(shown))), np.arange(len(shown))
    whiskers = {"ecolor": "0.15", "elinewidth": 1.1, "capsize": 2}
    ax.barh(
        place, shown["importance"], 0.7, xerr=shown["std"], color=style.colour(5), error_kw=whiskers
    )
    ax.axvline(0, **style.GUIDE)
    ax.set_yticks(place, [*map(style.literal, shown.index)])
    ax.set_ylim(len(shown) - 0.5, -0.5)
    ax.grid(axis="x", color="0.92")
    ax.set_axisbelow(True)
    shares = ax.secondary_yaxis("right")
    shares.set_yticks(place, [f"{share:.0%}" for share in shown["forest"]])
    shares.set_ylabel("Share in the forest")
    shares.tick_params(length=0)
    shares.spines["right"].set_visible(False)
    return ax
