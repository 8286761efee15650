"""Saving and loading."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from nearkin import auto
from nearkin.auto.encoding.forks import ForkError
from nearkin.storage import format1
from nearkin.storage.archive import ModelFileError, check_unedited, read_archive, write_archive
from nearkin.storage.plain import KINDS, labels_of, pack_plain, unpack_plain
from nearkin.storage.values import decode, encode
from nearkin.tables import Origin

_AUTOMATIC = {
    kind.__name__: kind for kind in (auto.AutoKNeighborsClassifier, auto.AutoKNeighborsRegressor)
}


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a file, which takes the place of an old one only when complete.

    The file contains the training rows: share it only with those who may see them. It holds no
    code, so a model with a function for its metric or weights raises `TypeError`.

    Examples
    --------
    >>> from nearkin import KNeighborsClassifier
    >>> save(KNeighborsClassifier(1).fit([[0], [9]], ["low", "high"]), "levels.nearkin")
    >>> load("levels.nearkin").predict([[7]]).tolist()
    ['high']
    """
    write_model(model, path, None)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator written by `save` or ``nearkin fit``. Its answers are the same bits.

    No code from the file is run. One that is cut short, damaged or of a newer format raises
    `nearkin.storage.ModelFileError`, a `ValueError`.
    """
    return read_model(path)[0]


def write_model(model: Any, path: str | os.PathLike[str], origin: Origin | None) -> None:
    """`save`, with what is known of the file that the training rows came from."""
    kind = type(model).__name__
    if (KINDS | _AUTOMATIC).get(kind) is not type(model):
        hint = " Save its best_estimator_." if hasattr(model, "best_estimator_") else ""
        raise TypeError(
            "save takes one of nearkin's estimators and then a path, not a "
            f"{type(model).__module__}.{kind}.{hint}"
        )
    check_is_fitted(model)
    packed = pack_plain(model) if kind in KINDS else _pack_automatic(model)
    arrays: list[np.ndarray] = []
    content = encode({"model": kind, **packed, "origin": origin and origin.to_dict()}, arrays)
    write_archive(path, content, arrays)


def read_model(path: str | os.PathLike[str]) -> tuple[Any, Origin | None]:
    name = os.fspath(path)
    with Path(path).open("rb") as file:
        try:
            manifest, arrays = read_archive(file, name)
            found = _unpack(decode(manifest, arrays))
            check_unedited(manifest)  # last, since the other checks name the part at fault
        except (ModelFileError, MemoryError, ForkError):
            raise
        except Exception as error:  # whichever library meets the damage first has its own kind
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            cause = cause.partition("\n")[0].rstrip(".")
            raise ModelFileError(f"{name} is damaged or incomplete ({cause:.200}).") from error
    return found


def _pack_automatic(model: auto.AutoKNeighbors) -> dict[str, Any]:
    document, arrays = auto.pack(model)
    targets = model.model_.core.targets
    return {
        "findings": document,
        "arrays": arrays,
        "targets": targets.values[:, 0],
        "classes": targets.classes[0] if targets.classes else None,
    }


def _unpack(packed: dict[str, Any]) -> tuple[Any, Origin | None]:
    kind = packed["model"]
    if kind not in KINDS | _AUTOMATIC:
        raise ValueError(f"{kind!r} is not a kind of model")
    if packed["version"] == 1:
        packed = format1.upgrade(packed, (KINDS | _AUTOMATIC)[kind]().get_params())
    if kind in KINDS:
        return unpack_plain(KINDS[kind], packed), None
    y = packed["targets"]
    if _AUTOMATIC[kind] is auto.AutoKNeighborsClassifier:
        y = labels_of(packed["classes"], y)
    model = auto.unpack(packed["findings"], packed["arrays"], y)
    return model, packed["origin"] and Origin.from_dict(packed["origin"])
