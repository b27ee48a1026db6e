"""How a fit of one rating departs from parallel slopes, and the probabilities that follow."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import scipy

from ordsurv import _core
from ordsurv._arrays import Floats
from ordsurv._design.columns import rows_text
from ordsurv._design.matrix import Layout
from ordsurv._design.sample import Rows
from ordsurv._ordinal.links import log_interval, with_infinite_ends
from ordsurv._ordinal.parameters import RatingModel


def _with_column(first: float, columns: Floats) -> Floats:
    return np.column_stack([np.full(len(columns), first), columns])


def _cumulative(link: str, steps: Floats) -> Floats:
    if count := int((np.diff(steps) < 0).any(axis=1).sum()):
        raise ValueError(
            f"the cumulative curves cross in {rows_text(count)}, so a level's probability is "
            "negative there; the model does not hold for such covariates"
        )
    upper = np.column_stack([steps, np.full(len(steps), np.inf)])
    return np.exp(log_interval(link, _with_column(-np.inf, steps), upper))


def _sequential(link: str, steps: Floats) -> Floats:
    far = np.full(steps.shape, np.inf)
    logs = _with_column(0.0, log_interval(link, steps, far).cumsum(axis=1))
    logs[:, :-1] += log_interval(link, -far, steps)
    return np.exp(logs)


def _adjacent(link: str, steps: Floats) -> Floats:
    return scipy.special.softmax(_with_column(0.0, -steps.cumsum(axis=1)), axis=1)


_PROBABILITIES = {"cumulative": _cumulative, "sequential": _sequential, "adjacent": _adjacent}


def parallel_probabilities(family: str, link: str, cuts: Floats, eta: Floats) -> Floats:
    """Rows by levels, where the slopes are common. The cuts run from -inf to inf."""
    if family == "cumulative":
        return _core.level_probabilities(link, cuts, eta)
    return _PROBABILITIES[family](link, cuts[1:-1] - eta[:, None])


@dataclass(frozen=True)
class Terms:
    """Parameters are the thresholds, nominal terms, coefficients, and the scale's or trend's."""

    family: str = "cumulative"
    nominal: Layout | None = None
    scale: Layout | None = None
    trend: tuple[int, ...] = ()  # among the covariates' columns
    steps: tuple[float, ...] = ()

    @property
    def variables(self) -> list[Hashable]:
        return [
            name for part in (self.nominal, self.scale) if part for name in part.encoder.variables
        ]

    def parts(self, model: RatingModel) -> dict[str, list[str]]:
        """The parameters' names, under the titles that they are printed with."""
        cuts = model.scales[0].threshold_names
        nominal = self.nominal.names if self.nominal else ()
        return {
            "Thresholds": cuts,
            "Nominal terms": [f"{cut}:{column}" for column in nominal for cut in cuts],
            "Coefficients": list(model.columns),
            "Scale": [f"scale:{column}" for column in self.scale.names] if self.scale else [],
            "Trend": [f"trend:{model.columns[j]}" for j in self.trend],
        }

    def names(self, model: RatingModel) -> tuple[str, ...]:
        return tuple(name for names in self.parts(model).values() for name in names)

    def slopes(self, model: RatingModel) -> slice:
        own = 1 + (len(self.nominal.names) if self.nominal else 0)
        first = own * (len(model.scales[0].used) - 1)
        return slice(first, first + len(model.columns))

    def probabilities(
        self, model: RatingModel, layout: Layout, values: Floats, rows: Rows
    ) -> Floats:
        """Rows by the used levels. All is taken about the columns' centres, to keep its digits."""
        count, slopes = len(model.scales[0].used) - 1, self.slopes(model)
        beta, third = values[slopes], values[slopes.stop :]
        cuts = values[:count] - layout.predictor_at_centre(beta)
        eta = layout.centred_predictor(rows, beta)
        if len(values) == count + len(beta):
            return parallel_probabilities(self.family, model.link, with_infinite_ends(cuts), eta)
        steps = cuts - eta[:, None]
        if self.nominal:
            effects = values[count : slopes.start].reshape(-1, count)
            steps += self.nominal.centre @ effects + self.nominal.centred_matrix(rows) @ effects
        if self.trend:
            x = layout.centred_matrix(rows)[:, self.trend] + layout.centre[list(self.trend)]
            steps -= np.outer(x @ third, self.steps)
        if self.scale:
            log_scale = self.scale.centred_matrix(rows) @ third + self.scale.centre @ third
            steps *= np.exp(-log_scale.clip(-400, 400))[:, None]
        return _PROBABILITIES[self.family](model.link, steps)
