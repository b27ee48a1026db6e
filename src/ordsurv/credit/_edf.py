"""From distances to default to the default rates that were seen at them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Array
from ordsurv._design.options import number_from
from ordsurv._survival.follow_up import refuse_no_events
from ordsurv._warn import warn
from ordsurv.credit._inputs import read_floats, read_sample
from ordsurv.credit._power import read_defaults, tally_scores
from ordsurv.credit._printing import Report


@dataclass(frozen=True, eq=False, repr=False)
class EdfMap(Report):
    """What `edf_map` returns."""

    floor: float
    cap: float
    _columns: dict[str, Array]

    @property
    def table(self) -> pd.DataFrame:
        """Each stretch of distances, `lower` to `upper`, with its `n` rows and unclipped `rate`."""
        return pd.DataFrame(self._columns)

    def edf(self, distances: Any) -> Any:
        """The expected default frequency: linear between stretches, level beyond, and clipped."""
        asked, form = read_floats(distances, "distances")
        ends = np.column_stack([self._columns["lower"], self._columns["upper"]]).ravel()
        rates = np.interp(asked, ends, self._columns["rate"].repeat(2))
        return form.give(rates.clip(self.floor, self.cap), "edf")

    def _overview(self) -> tuple[list[str], pd.DataFrame]:
        return [f"Default rates by distance, clipped to [{self.floor:g}, {self.cap:g}]"], self.table


def _warn_if_reversed(bad: Array, good: Array, name: Any) -> None:
    """By Mann and Whitney's test, on the counts at rising distances."""
    m, n = float(bad.sum()), float(good.sum())
    excess = float(bad @ (good.cumsum() - good / 2)) - m * n / 2
    if excess > 6 * (m * n * (m + n + 1) / 12) ** 0.5:
        warn(
            f"defaults rise with {name!r}, so the map is level; a distance must be high for safe "
            "firms, unlike a PD or a risk"
        )


def edf_map(
    data: Any = None,
    *,
    distance: Any,
    default: Any,
    counts: Any = None,
    floor: float = 1e-4,
    cap: float = 0.5,
    missing: str = "raise",
) -> EdfMap:
    """Fit default rates that never rise with the distance to default, by isotonic regression."""
    from scipy.optimize import isotonic_regression  # slow to import

    number_from("floor", floor, 0, 1)
    number_from("cap", cap, floor, 1)
    sample = read_sample(
        data, {"distance": distance, "default": default, "counts": counts}, missing
    )
    failed = read_defaults(sample)
    refuse_no_events(failed, sample.roles["default"])
    at, bad, good = tally_scores(sample.numbers(sample.roles["distance"]), failed, sample.counts)
    _warn_if_reversed(bad, good, sample.roles["distance"])
    fit = isotonic_regression(bad / (bad + good), weights=bad + good, increasing=False)
    firsts, lasts = fit.blocks[:-1], fit.blocks[1:] - 1
    columns = {"lower": at[firsts], "upper": at[lasts], "n": fit.weights.astype(np.int64)}
    return EdfMap(floor, cap, columns | {"rate": fit.x[firsts]})
