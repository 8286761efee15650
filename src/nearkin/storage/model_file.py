"""Writing a model to a file, and reading it back."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from nearkin.core import Costs, Model, Rule
from nearkin.core.parameters import check_parameter
from nearkin.files import Readable, locked, name_of, open_bytes
from nearkin.language import tr
from nearkin.prediction import Predictor
from nearkin.storage import migration
from nearkin.storage.archive import FORMAT_VERSION, ModelFileError, read_archive, write_archive
from nearkin.storage.records import from_plain, to_plain
from nearkin.storage.schema import StoredFile, StoredPlain, StoredTable
from nearkin.storage.values import decode, encode
from nearkin.tables import ForkError, Origin
from nearkin.tabular import TableModel, predictor_for


class ModelFile(NamedTuple):
    """A fitted model, with all that is needed to make its estimator again."""

    estimator: str  # the name of its class
    parameters: dict[str, Any]
    model: Model | TableModel
    origin: Origin | None = None  # the file that the training rows came from

    def predictor(self, n_jobs: int | None) -> Predictor:
        """What the estimator would predict with, made without importing scikit-learn."""
        given, costs = self.parameters, Costs.of(self.parameters.get("costs"))
        if isinstance(self.model, TableModel):
            return predictor_for(self.model, costs, n_jobs)
        for name in given.keys() & {"n_neighbors", "radius", "weights", "ties"}:
            check_parameter(self.estimator, name, given[name])
        k, radius = (0, given["radius"]) if "radius" in given else (given["n_neighbors"], np.inf)
        rule = Rule(int(k), given["weights"], given.get("ties", "share"), float(radius), costs)
        return Predictor.of_plain(self.model, rule, n_jobs)


def write_model(saved: ModelFile, path: str | os.PathLike[str]) -> None:
    model, arrays = saved.model, list[np.ndarray]()
    stored = StoredTable.of(model) if isinstance(model, TableModel) else StoredPlain.of(model)
    content = to_plain(StoredFile(saved.estimator, saved.parameters, stored, saved.origin))
    with locked(path):
        write_archive(path, encode(content, arrays), arrays)


def read_model(path: Readable) -> ModelFile:
    with open_bytes(path) as file, naming_damage(path):
        manifest, arrays, is_unedited = read_archive(file, name_of(path))
        content = decode(manifest, arrays)
        if manifest["version"] < FORMAT_VERSION:
            content, is_unedited = (
                to_plain(migration.migrate(content)),
                migration.is_unedited(manifest),
            )
        estimator, parameters, stored, origin = from_plain(StoredFile, content, "file")
        check_parameter(estimator, "n_jobs", parameters["n_jobs"])
        model = stored.build(estimator, parameters["n_jobs"])
        if costs := Costs.of(parameters.get("costs")):
            costs.plain(model.targets.classes)  # a matrix must fit; a dict may name a removed class
        if not is_unedited:  # this comes last, since the other checks name the part at fault
            raise ValueError(tr("it has been edited"))
    return ModelFile(estimator, parameters, model, origin)


@contextmanager
def naming_damage(path: Readable) -> Iterator[None]:
    """Turn the error of whichever library meets the damage first into a `ModelFileError`."""
    try:
        yield
    except (ModelFileError, MemoryError, ForkError):
        raise
    except Exception as error:
        cause = tr("{error} is missing", error=error) if isinstance(error, KeyError) else str(error)
        cause = cause.partition("\n")[0].rstrip(".")
        raise ModelFileError(
            tr("{path} is damaged or incomplete ({cause:.200}).", path=name_of(path), cause=cause)
        ) from error
