"""Adding and removing rows, and learning anew as much as the change calls for."""

from dataclasses import replace

import numpy as np

from nearkin.columns import Category
from nearkin.fitting.dependence import with_dependence
from nearkin.fitting.settings import Settings
from nearkin.fitting.steps import fit
from nearkin.fitting.wild import without_wild_targets
from nearkin.messages import Message, Note, Splitting
from nearkin.tabular import NewRows, TableModel, updated, with_rows
from nearkin.training import problem_of

#: Settings are chosen anew once the changed rows are this many times those that were tuned on, or
#: those that are left: the table has tripled, shrunk to a third or been replaced.
_STALE = 2
#: A model does not store the groups or the splits of these validations, and cannot repeat them.
_UNREPEATABLE = (
    *(Splitting.WHOLE_GROUPS, Splitting.OTHER_GROUPS, Splitting.GIVEN, Splitting.BY_SPLITTER),
    Splitting.WHILE_CONDENSING,
)
#: Tuning again does not look for what these notes say, so they are carried over.
_LASTING_NOTES = (
    Note.WILD,
    Note.MANY_WILD,
    Note.LEAK,
    Note.SERIAL,
    Note.PERSONAL,
    Note.PERSONAL_INDEX,
)
#: Tuning on fewer rows than this would be mostly chance.
_FEWEST_TO_TUNE = 50


def change_rows(
    model: TableModel,
    removed: np.ndarray,
    added: NewRows | None,
    settings: Settings,
    numbers: np.ndarray | None = None,
) -> TableModel:
    """The model without the rows at the positions ``removed``, and with the ``added`` ones.

    ``numbers`` are what notes call the rows of the result, if not their positions.
    """
    model = added.model if added else model
    new = updated(model, removed, added, settings.class_weight, settings.costs, settings.n_jobs)
    if added is not None and not (settings.classifying or settings.keep_wild):
        new = _screened(new, added, settings, numbers)
    n_rows, n_tuned = new.table.height, model.tuned.n_tuned or model.table.height
    n_changed = model.tuned.n_changed + len(removed) + (added.table.height if added else 0)
    tuned = replace(new.tuned, n_tuned=n_tuned, n_changed=n_changed)
    is_stale = n_changed >= _STALE * min(n_tuned, n_rows)
    # The space has no place for a new category or class, and a large k would outvote its rows.
    has_new_kinds = added is not None and _brings_new_kinds(model, added, new)
    can_tune = n_rows >= _FEWEST_TO_TUNE and not tuned.tuning.splitting.mentions(*_UNREPEATABLE)
    if can_tune and (is_stale or has_new_kinds):
        tuned_anew = _fitted_anew(new, settings)
        lasting = [note for note in new.notes if note.kind in _LASTING_NOTES]
        return replace(tuned_anew, notes=[*lasting, *tuned_anew.notes])
    if not has_new_kinds:
        return replace(new, tuned=tuned)
    ks = [min(tuned.rule.k, max(n_rows // 2, 1))]
    learned = _fitted_anew(new, replace(settings.fixed_as(tuned), ks=ks, cv="loo"))
    renewed = ("space", "fold_spaces", "trend")
    tuned = replace(tuned, **{name: getattr(learned.tuned, name) for name in renewed})
    return replace(learned, tuned=tuned, notes=new.notes, smoothing=new.smoothing)


def wild_notes(model: TableModel) -> list[Message]:
    return [note for note in model.notes if note.kind in (Note.WILD, Note.MANY_WILD)]


def _screened(
    model: TableModel, added: NewRows, settings: Settings, numbers: np.ndarray | None
) -> TableModel:
    """Without the votes of wild rows. They are sought only if an added target is a new extreme."""
    voting = model.targets.sample_weights > 0
    old = model.targets.values[: -added.table.height][voting[: -added.table.height]]
    new = added.targets.values
    if len(old) and old.min() <= new.min() and new.max() <= old.max():
        return model
    problem = problem_of(model, settings.seed)
    found = without_wild_targets(problem, numbers, settings.n_jobs).training
    if not found.notes:
        return model
    model = replace(model, notes=[*model.notes, *found.notes])
    return with_rows(model, np.arange(len(voting)), model.table, found.targets, settings.n_jobs)


def _fitted_anew(model: TableModel, settings: Settings) -> TableModel:
    return fit(with_dependence(problem_of(model, settings.seed), settings), settings)


def _brings_new_kinds(model: TableModel, added: NewRows, new: TableModel) -> bool:
    """Whether the added rows have a class, or a category in a measured column, that is new."""
    classes = zip(new.targets.classes, model.targets.classes, strict=True)
    if any(not set(now.tolist()) <= set(before.tolist()) for now, before in classes):
        return True
    return any(
        (column.codes(added.table[name]) == len(column.levels)).any()
        for name, column in model.columns.used.items()
        if isinstance(column, Category) and name != model.columns.match
    )
