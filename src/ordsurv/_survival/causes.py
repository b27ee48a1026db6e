"""A column that says by which of several causes each row ends."""

from collections.abc import Hashable
from numbers import Number
from typing import Any

import numpy as np

from ordsurv._arrays import Codes, Mask
from ordsurv._design import columns as convert
from ordsurv._design.sample import Sample
from ordsurv._design.scales import spelling, twin_spellings
from ordsurv._survival.follow_up import FollowUp, read_spells, refuse_no_events
from ordsurv._warn import warn

MAX_CAUSES = 100


def warn_if_uncensored(labels: list[Any], censored: Any, name: Hashable) -> None:
    """Two causes and no 0 may well be a book that has run off. More suggest a code for "live"."""
    if censored not in labels and len(labels) > (2 if censored == 0 else 1):
        warn(
            f"column {name!r} has no value {censored!r}, so all of {convert.quote_some(labels)} "
            "count as events; if one means a live loan, pass it as censored="
        )


def _refuse_stray_spellings(labels: list[Any], censored: Any, name: Hashable) -> None:
    """Each would count as one more cause that competes."""
    if twins := twin_spellings(labels):
        raise ValueError(
            f"column {name!r} has both {twins[0]!r} and {twins[1]!r}; spell them alike"
        )
    for blank in (x for x in labels if isinstance(x, str) and x != censored and not spelling(x)):
        raise ValueError(
            f"column {name!r} has a blank cause; fill it in, or pass censored={blank!r}"
        )


def read_competing(sample: Sample, censored: Any) -> tuple[FollowUp, Codes, list[Any]]:
    """Follow-up to any cause; each row's cause, or -1 if censored; and the sorted causes."""
    sample.require("time", "cause")
    name = sample.roles["cause"]
    column = sample.identifiers(name)
    codes, labels = convert.factorize(column)
    _refuse_stray_spellings(labels, censored, name)
    if censored not in labels:
        cure = "; if those loans are live, fill in the value of censored=, and if not remove them"
        sample.refuse_dropped(name, "has no censored row, and is missing", cure)
    is_number = convert.holds_numbers(column) and isinstance(censored, (Number, np.bool_))
    may_lack = censored is None or sample.is_part or is_number
    if censored not in labels and not may_lack:
        raise ValueError(
            f"column {name!r} has no value {censored!r}; pass censored= as the one of "
            f"{convert.quote_some(labels)} that means no event, or None if none does"
        )
    if censored is not None and not sample.is_part:
        warn_if_uncensored(labels, censored, name)
    causes = [convert.plain(label) for label in labels if label != censored]
    if len(causes) > MAX_CAUSES:
        raise ValueError(f"column {name!r} has {len(causes):,} causes; the limit is {MAX_CAUSES}")
    cause = convert.recode(codes, [-1 if x == censored else causes.index(x) for x in labels])
    refuse_no_events(ended := cause >= 0, name, sample.is_part)
    return read_spells(sample, ended), cause, causes


def read_cause(sample: Sample, of: Any, censored: Any) -> tuple[FollowUp, Mask]:
    """Follow-up to any cause, and the rows that end by the cause `of`."""
    follow_up, code, causes = read_competing(sample, censored)
    if of not in causes:
        raise ValueError(
            f"column {sample.roles['cause']!r} has no events of cause {of!r}, only "
            f"{convert.quote_some(causes)}"
        )
    return follow_up, code == causes.index(of)
