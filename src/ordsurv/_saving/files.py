"""The file around a model: its version, its checksum, and writing it whole or not at all."""

import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import Any
from uuid import uuid4

from ordsurv._saving.values import decode, encode

VERSION = 5
_BEFORE, _AFTER = b'"model":', b"}\n"


def _compact(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), sort_keys=True).encode()


def _digest(model: bytes | memoryview) -> str:
    return hashlib.sha256(model).hexdigest()


def _replace(path: Path, *parts: bytes) -> None:
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if path.is_file():
                shutil.copymode(path, draft)
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:  # name the user's file, not the draft
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


class Saveable:
    """A result whose class, and those of its fields, are in `classes.CLASSES`."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as one JSON file, with none of its rows, for `ordsurv.load`.

        An earlier file at `path` is replaced only once the new one is whole.
        """
        model = _compact(encode(self))
        head = f'{{"format":"ordsurv","version":{VERSION},"sha256":"{_digest(model)}",'
        _replace(Path(path).resolve(), head.encode(), _BEFORE, model, _AFTER)


def _matches_checksum(content: bytes, document: dict[str, Any]) -> bool:
    """The model as `save` wrote it or, if the file was laid out afresh, as it would."""
    written = memoryview(content)[content.find(_BEFORE) + len(_BEFORE) : -len(_AFTER)]
    stated = document.get("sha256")
    return _digest(written) == stated or _digest(_compact(document.get("model"))) == stated


def _read_document(content: bytes, path: Path) -> dict[str, Any]:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        start = b'{"format":"ordsurv"'
        if start.startswith(b"".join(content[:60].split())[: len(start)]):
            raise ValueError(f"{path} is truncated or damaged: {error}") from None
        document = None
    if not isinstance(document, dict) or document.get("format") != "ordsurv":
        raise ValueError(f"{path} is not an ordsurv model file")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"{path} is damaged: its format version is {version!r:.40}")
    if version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, which is newer than this ordsurv reads "
            f"({VERSION}); upgrade ordsurv"
        )
    return document


def load(path: str | os.PathLike[str]) -> Any:
    """The result that `save` wrote, which predicts the same bits. No code in the file is run.

    A file that is truncated, not a model, from a newer format or tampered with is a `ValueError`
    that says which.
    """
    content = Path(path).read_bytes()
    document = _read_document(content, Path(path))
    try:
        if not _matches_checksum(content, document):
            raise ValueError("it does not match its checksum")
        model = decode(document["model"])
        if not isinstance(model, Saveable):
            raise ValueError("it holds no fitted model")
        repr(model)  # which reads most of its parts against each other
    except Exception as error:  # whatever the cause, these values make no model
        cause = error if isinstance(error, ValueError) else repr(error)
        raise ValueError(f"{path} was tampered with or damaged: {cause}") from error
    return model
