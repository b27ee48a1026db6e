"""The periods that a loan passes through, as far as those of a fit tell."""

from collections.abc import Hashable, Sequence
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ordsurv._arrays import Array
from ordsurv._design import columns as convert
from ordsurv._design.dates import spell_dates
from ordsurv._design.frames import Column
from ordsurv._survival.follow_up import as_float32, just_above

MAX_HORIZON = 20_000  # periods that a smooth baseline is followed over
_UNEVEN = 2e-3  # of a step


class PeriodPath:
    """A smooth baseline also holds between and beyond evenly spaced numbers."""

    def __init__(self, periods: Sequence[Any], name: Hashable, is_smooth: bool) -> None:
        self._name, self._is_smooth = name, is_smooth
        self._labels = pd.Index(periods)
        seen: Any = self._labels
        self._are_dates = convert.holds_dates(seen.to_numpy())
        if self._are_dates:
            seen = seen if isinstance(seen, pd.PeriodIndex) else pd.DatetimeIndex(seen)
        elif convert.holds_labels(seen.to_numpy()):
            raise ValueError(
                f"survival needs periods that are numbers or dates, but {name!r} holds labels; "
                "number them in their order"
            )
        else:
            seen = convert.as_stored_numbers(seen.to_numpy(), name)
        self.order = seen.argsort()  # a categorical has its own
        self._seen = seen[self.order]
        self._may_be_rounded = seen.dtype.kind == "f" and (as_float32(seen) == seen).all()
        self._slack = 0.0  # twelfths and the like may have been written to a few decimals
        if seen.dtype.kind == "f" and (seen % 1).any():
            self._slack = _UNEVEN * np.diff(self._seen).min(initial=1)

    def through(self, times: Column) -> tuple[Any, Array]:
        """The periods from the first on, and how many of them come up to each time."""
        periods, marks = self._seen, self._read(times, "times")
        if self._is_smooth and self._are_dates:
            if len(marks) and marks.max() > periods[-1]:
                self._refuse_after(periods[-1])
        elif self._is_smooth:
            periods = self._filled(marks.max(initial=-np.inf))
        return periods, periods.searchsorted(marks, "right")

    def require_ages(self) -> None:
        if self._are_dates or spell_dates(self._seen):
            raise ValueError(
                f"ahead=True adds the times to {self._name!r}, which holds dates; give the periods "
                "as evenly spaced numbers, such as 1, 2, 3"
            )

    def label(self, periods: Any, k: int) -> Array:
        """The k-th of those from `through`, as the fit had it if it did: it may be a factor."""
        if not self._are_dates:
            gaps = np.abs(self._seen - periods[k])
            if gaps.min() <= self._slack + 1e-9 * abs(periods[k]):
                return np.asarray(self._labels[[self.order[gaps.argmin()]]])
        return np.asarray(periods[k : k + 1])

    def count(self, periods: Any, marks: Column, name: Hashable) -> Array:
        return periods.searchsorted(self._read(marks, name), "right")

    def _read(self, marks: Column, name: Hashable) -> Any:
        if not self._are_dates:
            ages = convert.as_stored_numbers(marks, name)
            is_rough = self._may_be_rounded or convert.holds_float32(marks)
            ages = just_above(np.asarray(ages, float))
            return ages + self._slack + is_rough * np.minimum(1e-6 * np.abs(ages), 1e-3)
        if convert.holds_numbers(marks) and len(marks):
            raise ValueError(f"{name!r} holds numbers, but {self._name!r} held dates in the fit")
        if isinstance(self._seen, pd.PeriodIndex):
            return pd.PeriodIndex(np.asarray(marks, object), dtype=self._seen.dtype)
        return pd.DatetimeIndex(marks)

    def _filled(self, last: float) -> Array:
        seen = self._without_strays(last)
        gaps = np.diff(seen) if len(seen) > 1 else np.ones(1, seen.dtype)
        step = gaps.min()
        if np.abs(gaps / step - (steps := np.round(gaps / step))).max() > _UNEVEN:
            if last >= seen[-1] + step:
                self._refuse_after(seen[-1])
            return seen
        # Many absent periods are rather no periods at all, as between 202412 and 202501.
        if (steps - 1).sum() > max(len(seen) / 4, 2):
            if last >= (end := seen[(steps > 1).argmax()]) + step:
                self._refuse_after(end)
        elif seen.dtype.kind == "f":
            step = gaps.sum() / steps.sum()
        count = np.floor((last - seen[0]) / step + 1e-6) + 1
        if count > MAX_HORIZON:
            raise ValueError(f"times reach {last:g}, over {MAX_HORIZON:,} periods from the first")
        return seen[0] + step * np.arange(int(max(count, 1)))

    def _without_strays(self, last: float) -> Array:
        """A value part of the way through an even run's step would count as a whole period more."""
        seen, gaps = self._seen, np.diff(self._seen)
        if len(seen) < 8 or np.ptp(gaps) <= _UNEVEN * gaps[0]:
            return seen
        middle = gaps.argsort()[len(gaps) // 2]
        step = gaps[np.abs(gaps / gaps[middle] - 1) <= _UNEVEN].mean()  # each may be rounded
        places = (seen - seen[middle]) / step
        is_even = np.abs(places - places.round()) <= _UNEVEN
        is_stray = ~is_even & np.isin(np.floor(places), places[is_even].round())
        is_stray &= is_even.mean() > 0.6
        if len(strays := seen[is_stray]) and strays[0] <= last:
            raise ValueError(
                f"column {self._name!r} held {convert.quote_some(strays)} among evenly spaced "
                "periods, and each would count as a whole one; round it up, and fit again"
            )
        return seen[~is_stray]

    def _refuse_after(self, period: Any) -> NoReturn:
        raise ValueError(
            f"times go beyond the period {period}, and what follows it is unknown; give "
            f"{self._name!r} as evenly spaced numbers, such as 1, 2, 3, to go further"
        )
