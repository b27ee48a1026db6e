"""Fits against values from R and from independent quadrature; see reference/README.md."""

import json
from contextlib import nullcontext
from operator import attrgetter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ordsurv

CASES = sorted((Path(__file__).parent / "reference").glob("*/*.json"))


def all_of(words):
    return "(?s)" + "".join(f"(?=.*{word})" for word in words)


def expecting(case):
    if "raises" in case:
        return pytest.raises(ValueError, match=all_of(case["raises"]))
    if "warns" in case:
        return pytest.warns(ordsurv.ConvergenceWarning, match=all_of(case["warns"]))
    return nullcontext()


def frames_of(case, folder):
    """The data are a file or the columns themselves, and some calls take none."""
    if isinstance(data := case.get("data"), str):
        return [pd.read_csv(folder / data, float_precision="round_trip")]
    return [] if data is None else [pd.DataFrame(data)]


def verify(result, check):
    found = attrgetter(check["get"])(result) if check.get("get") else result
    if callable(found):
        frames = [pd.DataFrame(check["new"])] if "new" in check else []
        found = found(*frames, **check.get("args", {}))
    if "column" in check:
        found = found[check["column"]]
    wanted = check["value"]
    if isinstance(wanted, dict):
        found, wanted = [found[name] for name in wanted], list(wanted.values())
    found, wanted = (np.asarray(x, float).squeeze() for x in (found, wanted))
    if "at_least" in check:
        assert (found >= wanted - check["at_least"]).all()
    else:
        tolerances = check.get("rtol", 1e-6), check.get("atol", 1e-9)
        np.testing.assert_allclose(
            found, wanted, *tolerances, err_msg=check.get("get"), strict=True
        )


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_reference_case(path):
    case = json.loads(path.read_text())
    with expecting(case):
        result = attrgetter(case["call"])(ordsurv)(*frames_of(case, path.parent), **case["args"])
    for check in case.get("expect", []):
        with expecting(check):
            verify(result, check)
