"""The agencies' long-term grades, and the marks that they are written with."""

import re
from collections.abc import Hashable

import numpy as np

from ordsurv._design.columns import quote_some
from ordsurv._warn import warn

_MODIFIED = ["AA", "A", "BBB", "BB", "B", "CCC"]
_NUMBERED = ["Aa", "A", "Baa", "Ba", "B", "Caa"]
SP = ["AAA", *(x + mark for x in _MODIFIED for mark in ("+", "", "-")), "CC", "C", "D"]
MOODYS = ["Aaa", *(x + mark for x in _NUMBERED for mark in "123"), "Ca", "C", "C"]

NOTCHES: dict[str, float] = {
    **{label.lower(): float(k) for k, label in enumerate(MOODYS[:-1], 1)},
    **{label.lower(): float(k) for k, label in enumerate(SP, 1)},
    **{"baa": 9.0, "ba": 12.0, "caa": 18.0, "nr": np.nan},
}
_SYNONYMS = {"sd": "d", "rd": "d", "wr": "nr", "wd": "nr"}

_DIRECTION = r"(?:neg(?:ative)?|pos(?:itive)?|sta(?:ble)?|dev(?:eloping)?|evo(?:lving)?)"
_REVIEW = r"(?:cw|(?:credit|rating)?watch|outlook)"
_OUTLOOK = rf"(?:{_REVIEW}:?{_DIRECTION}?|{_DIRECTION}{_REVIEW}?|rw[npe]|rur|nm|\*[+-]?)"
_MARK = rf"(?:{_OUTLOOK}|u|pi|sf|exp|prelim)"
RATING = re.compile(
    r"(?:\(p\))?(?P<grade>" + "|".join(map(re.escape, [*NOTCHES, *_SYNONYMS])) + ")"
    rf"(?:[/,]?(?:{_MARK}|\((?:{_MARK}|p)\))|/--){{0,6}}"
    # A short-term grade may follow. B, C and D need an outlook first: BB/B may be a split rating.
    rf"(?:/(?:a-[123]\+?|p-[123]|f[123]\+?|np|--|nr)u?|/(?:{_OUTLOOK}|--)/(?:[bcd]|sd|rd)u?)?"
)


def grade_of(spelt: str) -> str | None:
    """The key in NOTCHES of a rating's `spelling`, or None if it is no agency's."""
    match = RATING.fullmatch(spelt)
    return None if match is None else _SYNONYMS.get(match["grade"], match["grade"])


def notches_in_order(grades: list[str | None]) -> list[float]:
    """Those of the live grades, if most are the agencies': all but one such as "CCC/C"."""
    are_agencies = 2 * grades.count(None) < len(grades)
    return [NOTCHES[grade] for grade in grades if are_agencies and grade and grade != "nr"]


def warn_if_out_of_order(spelt: list[str], name: Hashable) -> None:
    """The agencies' grades run from the best or from the worst, as sorted text does not."""
    notches = notches_in_order(grades := [*map(grade_of, spelt)])
    may_be_own = None in grades and any(x[-1:].isdigit() for x in spelt)  # as A, A1, B, B1, E
    if len(notches) < 4 or grades.count(None) > 2 or may_be_own:
        return
    if "nr" in grades:
        warn(f"a withdrawn rating counts as a level of {name!r}; make it missing, as notch does")
    elif sorted(notches) not in (notches, notches[::-1]):
        warn(
            f"the levels of {name!r} are not in the agencies' order, but in the order "
            f"{quote_some(x.upper() for x in spelt)}; credit.notch and letter_class put them right"
        )
