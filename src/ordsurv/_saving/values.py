"""A result's fields as JSON values, and back. docs/saving.md describes the format."""

import inspect
import math
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from functools import cache
from pkgutil import resolve_name
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from ordsurv._arrays import Array, Codes, Floats, Mask
from ordsurv._design.sample import Sample
from ordsurv._saving.classes import CLASSES
from ordsurv._saving.labels import LABELS

_NAMES = {f"ordsurv.{place}": name for name, place in CLASSES.items()}
_DTYPES = {name: np.dtype(name).newbyteorder("<") for name in ("float64", "int64", "int32", "bool")}
_DTYPE_NAMES = {np.dtype(name): name for name in _DTYPES}
_SCALARS = np.number, np.bool_, np.str_
_LONGEST_READABLE = 2500  # values; a longer array is stored as bytes, which is far quicker
_ARRAYS: dict[Any, Any] = {Floats: np.float64, Codes: np.int32, Mask: np.bool_, Array: np.generic}


@cache
def _arguments(kind: type) -> dict[str, tuple[str, Any]]:
    """By their names in a file: the class's arguments, which are its attributes too, and types."""
    hints = get_type_hints(kind) or get_type_hints(kind.__init__)  # type: ignore[misc]
    return {name.lstrip("_"): (name, hints[name]) for name in inspect.signature(kind).parameters}


def _checked(value: Any) -> Any:
    """A class refuses what it must not be saved or loaded with in a method `check_saved`."""
    if hasattr(value, "check_saved"):
        value.check_saved()
    return value


def _encode_array(array: Array) -> dict[str, Any]:
    flat, name = array.ravel(), _DTYPE_NAMES[array.dtype]
    head = {"type": "array", "dtype": name, "shape": [*array.shape]}
    if len(flat) > _LONGEST_READABLE:
        return head | {"base64": b64encode(np.asarray(flat, _DTYPES[name]).data).decode()}
    values = flat.tolist()
    for k in (~np.isfinite(flat)).nonzero()[0].tolist():
        values[k] = repr(values[k])
    return head | {"values": values}


def _decode_array(fields: dict[str, Any]) -> Array:
    dtype = _DTYPES[name := fields["dtype"]]
    is_bytes = "base64" in fields
    values = np.frombuffer(b64decode(fields["base64"]), dtype) if is_bytes else fields["values"]
    return np.array(values, name).reshape(fields["shape"])


def encode(value: Any) -> Any:
    if isinstance(value, _SCALARS):
        value = value.item()
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, tuple):
        return [*map(encode, value)]
    kind: type = type(value)
    if name := _NAMES.get(f"{kind.__module__}:{kind.__qualname__}"):
        _checked(value)
        fields = {key: encode(getattr(value, own)) for key, (own, _) in _arguments(kind).items()}
        return {"type": name, **fields}
    if isinstance(value, np.ndarray) and value.dtype in _DTYPE_NAMES:
        return _encode_array(value)
    if isinstance(value, Sample):  # the borrowers' rows stay behind
        return None
    if isinstance(value, list):
        return {"type": "list", "parts": encode(tuple(value))}
    if isinstance(value, Mapping):
        return {"type": "dict", "parts": encode(tuple(value.items()))}
    for name, label in LABELS.items():
        if isinstance(value, label.kind):
            return {"type": name, "parts": encode(label.parts(value))}
    raise ValueError(f"a model file cannot hold {value!r:.60}, which is a {kind.__name__}")


@cache
def _test_of(hint: Any) -> Callable[[Any], bool]:
    """Whether a value is of that type."""
    if hint in _ARRAYS:
        return lambda value: (
            isinstance(value, np.ndarray) and issubclass(value.dtype.type, _ARRAYS[hint])
        )
    origin, parts = get_origin(hint) or hint, get_args(hint)
    if origin is Union:
        tests = [*map(_test_of, parts)]
        return lambda value: any(test(value) for test in tests)
    if origin is tuple and ... in parts:
        return lambda value: isinstance(value, tuple) and all(map(_test_of(parts[0]), value))
    kind = object if hint is Any else float | int if hint is float else origin
    return lambda value: isinstance(value, kind)


@cache
def _class_of(name: str) -> type:
    return resolve_name(f"ordsurv.{CLASSES[name]}")


def _decode_object(kind: type, fields: dict[str, Any]) -> Any:
    arguments, known = {}, _arguments(kind)
    for key, stored in fields.items():
        (name, hint), value = known[key], decode(stored)
        if not _test_of(hint)(value):
            raise ValueError(f"the field {key!r} holds a {type(value).__name__}")
        arguments[name] = value
    return _checked(kind(**arguments))


def decode(stored: Any) -> Any:
    if isinstance(stored, list):
        return tuple(map(decode, stored))
    if not isinstance(stored, dict):
        return stored
    name, fields = stored["type"], {key: x for key, x in stored.items() if key != "type"}
    if name in CLASSES:
        return _decode_object(_class_of(name), fields)
    if name == "array":
        return _decode_array(fields)
    parts = decode(fields["parts"])
    if name in ("list", "dict"):
        return list(parts) if name == "list" else dict(parts)
    return LABELS[name].build(*parts)
