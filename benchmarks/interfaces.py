"""A race's job through the interfaces other than a pandas frame and a list of columns."""

from collections.abc import Callable, Iterator
from functools import partial
from inspect import signature
from typing import Any

import pandas as pd
from races import Call, Race, peer_module, with_frames


def _as_dict(frame: pd.DataFrame) -> dict:
    return {name: column.to_numpy() for name, column in frame.items()}


def _as_arrays(call: Call, frame: pd.DataFrame) -> dict | None:
    """The arguments with no frame, unless one of them is a formula or a list with text in it."""
    arrays = {}
    for role, given in call.given.items():
        is_list = isinstance(given, list) and all(name in frame for name in given)
        if is_list or (isinstance(given, str) and given in frame):
            arrays[role] = frame[given].to_numpy()
            if is_list and (arrays[role].dtype == object or role == "risk"):
                return None
        elif role == "covariates":
            return None
    return arrays


def other_interfaces(race: Race, data: Any) -> Iterator[tuple[str, Callable[[], Any]]]:
    frames: list[pd.DataFrame] = []
    with_frames(data, frames.append)
    if frames:
        polars = with_frames(data, peer_module("polars").from_pandas)
        yield "Polars", partial(race.ours, polars, 1)
        yield "a dict", partial(race.ours, with_frames(data, _as_dict), 1)
    if not isinstance(call := race.ours, Call):
        return
    needs_no_frame = signature(call.function).parameters["data"].default is None
    if needs_no_frame and (arrays := _as_arrays(call, data)):
        yield "arrays", partial(call, None, 1, **arrays)
    if isinstance(columns := call.given.get("covariates"), list):
        yield "a formula", partial(call, data, 1, covariates=" + ".join(columns))
