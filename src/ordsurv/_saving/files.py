"""The file around a model: its version, its checksum, and writing it whole or not at all."""

import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import Any
from uuid import uuid4

from ordsurv._saving.values import decode, encode

VERSION = 2


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), sort_keys=True)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="ascii") as file:
            if path.is_file():
                shutil.copymode(path, draft)
            file.write(text)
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
        head = f'"format":"ordsurv","version":{VERSION},"sha256":"{_digest(model)}"'
        _replace(Path(path).resolve(), f'{{{head},"model":{model}}}\n')


def _read_document(path: Path) -> dict[str, Any]:
    content = path.read_bytes()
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
    document = _read_document(Path(path))
    try:
        if _digest(_compact(document.get("model"))) != document.get("sha256"):
            raise ValueError("it does not match its checksum")
        model = decode(document["model"])
        if not isinstance(model, Saveable):
            raise ValueError("it holds no fitted model")
        repr(model)  # which reads most of its parts against each other
    except Exception as error:  # whatever the cause, these values make no model
        cause = error if isinstance(error, ValueError) else repr(error)
        raise ValueError(f"{path} was tampered with or damaged: {cause}") from error
    return model
