"""The kinds of level and column name that JSON lacks, each as a list of plain values."""

import datetime
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import pandas as pd


class Label(NamedTuple):
    kind: type
    parts: Callable[[Any], tuple[Any, ...]]
    build: Callable[..., Any]


def _moment_parts(moment: datetime.datetime) -> tuple[str, str | None]:
    zone = getattr(moment.tzinfo, "key", None) or getattr(moment.tzinfo, "zone", None)
    return moment.isoformat(), zone


def _moment(text: str, zone: str | None) -> pd.Timestamp:
    moment = pd.Timestamp(text)
    return moment if zone is None else moment.tz_convert(ZoneInfo(zone))


LABELS = {  # a datetime is a date too, so it comes first
    "float": Label(float, lambda x: (repr(x),), float),
    "decimal": Label(Decimal, lambda x: (str(x),), Decimal),
    "timestamp": Label(datetime.datetime, _moment_parts, _moment),
    "date": Label(datetime.date, lambda x: (x.isoformat(),), datetime.date.fromisoformat),
    "duration": Label(datetime.timedelta, lambda x: (str(pd.Timedelta(x)),), pd.Timedelta),
    "period": Label(pd.Period, lambda x: (x.start_time.isoformat(), x.freqstr), pd.Period),
    "interval": Label(pd.Interval, lambda x: (x.left, x.right, x.closed), pd.Interval),
    "bytes": Label(bytes, lambda x: (x.hex(),), bytes.fromhex),
    "uuid": Label(UUID, lambda x: (str(x),), UUID),
}
