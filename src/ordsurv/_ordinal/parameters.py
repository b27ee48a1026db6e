"""A rating model's parameters: thresholds, then coefficients, then correlations."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ordsurv._arrays import Array, Floats
from ordsurv._design.matrix import Layout
from ordsurv._design.scales import Scale
from ordsurv._ordinal.correlations import Structure
from ordsurv._ordinal.links import with_infinite_ends


@dataclass(frozen=True)
class RatingModel:
    """One rater is the model whose thresholds and coefficients are shared, with no structure."""

    link: str
    raters: tuple[Hashable, ...]
    scales: tuple[Scale, ...]  # by rater
    columns: tuple[str, ...]
    separate_thresholds: bool = False
    separate_coefficients: bool = False
    structure: Structure | None = None
    by: Hashable | None = None
    groups: tuple[Any, ...] = ()

    @cached_property
    def threshold_sets(self) -> list[slice]:
        scales = self.scales if self.separate_thresholds else self.scales[:1]
        ends = accumulate((len(scale.used) - 1 for scale in scales), initial=0)
        return [slice(*span) for span in pairwise(ends)]

    @cached_property
    def coefficient_sets(self) -> list[slice]:
        first, width = self.threshold_sets[-1].stop, len(self.columns)
        sets = len(self.raters) if self.separate_coefficients else 1
        return [slice(first + k * width, first + (k + 1) * width) for k in range(sets)]

    @property
    def margin_count(self) -> int:
        """The number of thresholds and coefficients."""
        return int(self.coefficient_sets[-1].stop)

    def thresholds(self, rater: int) -> slice:
        return self.threshold_sets[rater if self.separate_thresholds else 0]

    def coefficients(self, rater: int) -> slice:
        return self.coefficient_sets[rater if self.separate_coefficients else 0]

    @cached_property
    def correlation_index(self) -> Array:
        """Where the correlation parameters are, as groups by parameters."""
        return np.arange(self.margin_count, len(self.names)).reshape(-1, len(self.groups) or 1).T

    def correlations(self, values: Array) -> Array:
        return values[self.correlation_index]

    @cached_property
    def names(self) -> tuple[str, ...]:
        def prefixes(separate: bool) -> list[str]:
            return [f"{rater}:" for rater in self.raters] if separate else [""]

        scales = zip(prefixes(self.separate_thresholds), self.scales, strict=False)
        names = [prefix + name for prefix, scale in scales for name in scale.threshold_names]
        names += [p + name for p in prefixes(self.separate_coefficients) for name in self.columns]
        if self.structure is not None:
            suffixes = [f"[{group}]" for group in self.groups] or [""]
            names += [name + suffix for name in self.structure.names for suffix in suffixes]
        return tuple(names)

    def restore_units(self, values: Floats, layout: Layout, scale: Floats) -> tuple[Floats, Floats]:
        """From parameters of the centred, scaled columns to the reported ones; the Jacobian."""
        jacobian, shift = np.eye(len(values)), np.zeros(len(values))
        for rater in range(len(self.raters)):
            thresholds, coefficients = self.thresholds(rater), self.coefficients(rater)
            jacobian[coefficients, coefficients] = np.diag(scale)
            jacobian[thresholds, coefficients] = layout.centre * scale
            shift[thresholds] = layout.offset_centre
        return jacobian @ values + shift, jacobian

    def centred_cuts(self, values: Floats, layout: Layout, rater: int) -> Floats:
        """A rater's reported thresholds, on the scale of `Layout.centred_predictor`."""
        centre = layout.predictor_at_centre(values[self.coefficients(rater)])
        return with_infinite_ends(values[self.thresholds(rater)] - centre)
