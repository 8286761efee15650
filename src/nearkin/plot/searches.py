"""The results of a grid search or of an automatic fit, as curves of a score against a setting."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from nearkin.auto import AutoKNeighbors
from nearkin.language import tr
from nearkin.text import listing, quoted, sentences, show

#: Beyond this, folds are so small (one row, under leave-one-out) that their spread says nothing.
_MOST_FOLDS = 30
_SHORT_NAMES = {"n_neighbors": "k"}
#: These values speak for themselves.
_UNNAMED = ("weights", "metric", "scaling")


class Candidate(NamedTuple):
    settings: dict[str, Any]
    mean: float
    spread: float
    merit: float  # what the search chose by; higher is better


class Line(NamedTuple):
    label: str
    xs: list[Any]
    means: np.ndarray
    spreads: np.ndarray
    merit: float


@dataclass(frozen=True)
class Results:
    """``lines`` come in the order of the grid."""

    lines: list[Line]
    winning_line: int
    winning_x: Any
    x_name: str
    score_name: str
    spread_name: str  # empty if there was only one split
    note: str

    @property
    def winner(self) -> Line:
        return self.lines[self.winning_line]

    @property
    def winning_score(self) -> float:
        return float(self.winner.means[self.winner.xs.index(self.winning_x)])

    @property
    def band(self) -> np.ndarray:
        """The winning line, less and plus its spread."""
        ends = self.winner.means + np.outer([-1, 1], self.winner.spreads)
        return np.clip(ends, 0, 1) if "accuracy" in self.score_name else ends

    def best_lines(self, most: int) -> list[Line]:
        ranked = sorted(self.lines, key=lambda line: (line is not self.winner, -line.merit))
        return [line for line in self.lines if any(line is kept for kept in ranked[:most])]


class _Search(NamedTuple):
    candidates: list[Candidate]
    best: int
    score_name: str
    spread_name: str
    note: str


def read_search(
    search: Any,
    x: str = "n_neighbors",
    by: str | Sequence[str] | None = None,
    score: str | None = None,
) -> Results:
    """A line for each value of the settings ``by``, with all others but ``x`` at their best.

    An Auto model has too many for that by default: it gets a line for each weighting, with the
    other settings as in its winner.
    """
    is_auto = isinstance(search, AutoKNeighbors)
    whole = by is not None or x != "n_neighbors"
    if isinstance(search, Mapping):
        read = _read_dict(search, score)
    elif is_auto or hasattr(search, "refit"):
        check_is_fitted(search)
        read = _read_auto(search, score, whole) if is_auto else _read_grid(search, score)
    else:
        raise TypeError(
            tr(
                "Expected a grid search or an Auto model, or a dict from k to a score, not {kind}.",
                kind=type(search).__name__,
            )
        )
    candidates, best, score_name, spread_name, note = read
    known = list(dict.fromkeys(name for each in candidates for name in each.settings))
    x = _find(x, known)
    varied = [n for n in known if n != x and len({_label(c, [n]) for c in candidates}) > 1]
    if by is None:
        by = ["weights"] if is_auto and not whole else varied
    by = [_find(name, known) for name in ([by] if isinstance(by, str) else by)]
    if x not in candidates[best].settings:
        raise ValueError(tr("The best candidate does not set {x!r}.", x=x))
    if others := [name for name in varied if name not in by]:
        settings = listing(map(_short, others))
        note = sentences(note, tr("Each score is for the best {settings}.", settings=settings))

    lines = _lines(candidates, candidates[best], x, by)
    place = list(lines).index(_label(candidates[best], by))
    winning_x = candidates[best].settings[x]
    return Results([*lines.values()], place, winning_x, _short(x), score_name, spread_name, note)


def _lines(
    candidates: list[Candidate], winner: Candidate, x: str, by: list[str]
) -> dict[str, Line]:
    def standing(candidate: Candidate) -> tuple[bool, float]:
        return candidate is winner, candidate.merit

    rivals: dict[str, dict[str, list[Candidate]]] = defaultdict(lambda: defaultdict(list))
    for each in candidates:
        rivals[_label(each, by)][_label(each, [x])].append(each)
    lines = {}
    for label, by_x in rivals.items():
        run = [max(same, key=standing) for same in by_x.values() if x in same[0].settings]
        if all(isinstance(each.settings[x], Real) for each in run):
            run.sort(key=lambda each: each.settings[x])
        if run:
            means, spreads, merits = np.array([each[1:] for each in run]).T
            xs = [each.settings[x] for each in run]
            lines[label] = Line(label, xs, means, spreads, merits.max())
    return lines


def _read_dict(scores: Mapping[Any, Any], name: str | None) -> _Search:
    """The highest score wins, or the lowest if it is called a loss or an error, not negated."""
    are_numbers = all(isinstance(v, Real) for pair in scores.items() for v in pair)
    if not are_numbers or not np.isfinite(list(scores.values())).any():
        raise ValueError(
            tr("Expected a dict from each k to one number, such as {1: 0.9, 3: 0.95}.")
        )
    name = name or "score"
    sign = -1 if re.match(r"(?i)(?!neg).*(loss|error)", name) else 1
    candidates = [
        Candidate({"n_neighbors": k}, score, 0, np.nan_to_num(sign * score, nan=-np.inf))
        for k, score in sorted(scores.items())
    ]
    return _Search(candidates, int(np.argmax([each.merit for each in candidates])), name, "", "")


def _read_grid(search: Any, score: str | None) -> _Search:
    results, n_splits = search.cv_results_, search.n_splits_
    scores = [key.removeprefix("mean_test_") for key in results if key.startswith("mean_test_")]
    deciding = search.refit if search.refit in scores else None
    score = score or deciding or scores[0]
    if score not in scores:
        raise ValueError(
            tr(
                "The search has no score {score!r}, only {scores}.",
                score=score,
                scores=quoted(scores, 6),
            )
        )
    means, spreads = results[f"mean_test_{score}"], results[f"std_test_{score}"]
    merits = np.nan_to_num(results[f"mean_test_{deciding or score}"], nan=-np.inf)
    spread_name = tr("standard deviation over {n_folds} folds", n_folds=n_splits) * (n_splits > 1)
    if n_splits > _MOST_FOLDS:
        spreads, spread_name = (
            spreads / np.sqrt(n_splits),
            tr("standard error of {n_splits:,} splits", n_splits=n_splits),
        )
    # In a list of grids, what one of them leaves unsaid is as in the estimator.
    given = search.estimator.get_params()
    named = dict.fromkeys(name for params in results["params"] for name in params)
    defaults = {name: given[name] for name in named if name in given}
    return _Search(
        list(
            map(
                Candidate,
                [defaults | params for params in results["params"]],
                means,
                spreads,
                merits,
            )
        ),
        int(getattr(search, "best_index_", merits.argmax())),
        score if search.multimetric_ else _name_of_scoring(search),
        spread_name,
        tr("The winner was chosen by {deciding}.", deciding=deciding)
        if deciding not in (None, score)
        else "",
    )


def _name_of_scoring(search: Any) -> str:
    if search.scoring is None:
        kind = search.estimator.__sklearn_tags__().estimator_type
        return {"classifier": "accuracy", "regressor": "R²"}.get(kind, "score")
    return search.scoring if isinstance(search.scoring, str) else "score"


def _read_auto(model: AutoKNeighbors, score: str | None, whole: bool) -> _Search:
    if score not in (None, "loss"):
        raise ValueError(
            tr("For an Auto model, score must be None or 'loss', got {score!r}.", score=score)
        )
    tuning, best = model.tuning_, 0
    candidates: list[Candidate] = []
    for curve in tuning.curves:
        settings = {"scaling": curve.scaling, "metric": curve.metric, "p": curve.p}
        if not whole and not settings.items() <= model.best_params_.items():
            continue
        means, folds = (curve.loss, curve.losses) if score else (curve.mean, curve.scores)
        for k, *figures in zip(curve.ks.tolist(), means, folds.std(0), -curve.loss, strict=True):
            if curve is tuning.best_curve and k == tuning.best_k:
                best = len(candidates)
            setting = {**settings, "weights": curve.weights, "n_neighbors": k}
            candidates.append(Candidate(setting, *figures))
    n_folds = len(tuning.best_curve.fold_sizes)
    return _Search(
        candidates,
        best,
        tuning.loss_name if score else tuning.score_name,
        tr("standard deviation over {n_folds} folds", n_folds=n_folds) * (n_folds > 1),
        sentences(
            tr("The winner has the least {loss_name}.", loss_name=tr(tuning.loss_name))
            * (not score),
            tr("The scaling and the metric are the winner's.") * (not whole),
        ),
    )


def _find(name: str, known: list[str]) -> str:
    """A setting by its full name, or by the last part of it, as within a pipeline."""
    found = [full for full in known if name in (full, _short(full), full.rpartition("__")[2])]
    if name not in known and len(found) != 1:
        settings = quoted(known, 12)
        raise ValueError(
            tr(
                "{name!r} is not one of the search's settings: {settings}.",
                name=name,
                settings=settings,
            )
        )
    return name if name in known else found[0]


def _short(name: str) -> str:
    last = name.rpartition("__")[2]
    return _SHORT_NAMES.get(last, last)


def _label(candidate: Candidate, names: list[str]) -> str:
    settings = [(_short(n), candidate.settings[n]) for n in names if n in candidate.settings]
    return ", ".join(
        tr(show_setting(value)) if name in _UNNAMED else f"{name} = {show_setting(value)}"
        for name, value in settings
        if not (name == "p" and value is None)
    )


def show_setting(value: Any) -> str:
    if value is None:
        return "None"
    return value.__name__ if hasattr(value, "__name__") else show(value)
