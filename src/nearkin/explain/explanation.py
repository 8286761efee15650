"""An explanation, and its forms as data."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw
import polars as pl
from rich.console import Console, ConsoleOptions, RenderResult

from nearkin.explain import display, wording
from nearkin.explain.records import ExplanationData, Neighbor, Outcome, Rest, one_or_all
from nearkin.language import tr
from nearkin.text import jsonable, quoted, unused_name


class _Displayed:
    """Shows itself in a terminal, with or without Rich, and in a notebook."""

    def _each(self) -> Sequence["Explanation"]:
        raise NotImplementedError

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        return display.for_terminal(self._each(), options)

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self._each())

    def to_html(self) -> str:
        """Make a page to keep or to send, which lists every neighbour.

        Returns
        -------
        str
            Self-contained HTML, with no script. It quotes training rows.
        """
        return display.as_html(self._each(), is_page=True)

    def to_frame(self, backend: Any = "polars") -> Any:
        """List the neighbours, with a line for each.

        Rows too many to list are summed into a line per label, whose ``neighbor`` is null, so
        the shares of a query always add up to 1.

        Parameters
        ----------
        backend : {"polars", "pandas", "pyarrow"}, default="polars"

        Returns
        -------
        data frame
            With ``query``, ``neighbor``, their ids, ``label``, ``distance``, ``share``, a
            regression's ``adjusted`` value, any ``km``, and the neighbour's columns.
        """
        lines = [line for each in self._each() for line in _lines(each)]
        frame = pl.DataFrame(lines, infer_schema_length=None, strict=False)
        if backend == "polars":
            return frame
        return nw.from_dict(frame.to_dict(as_series=False), backend=backend).to_native()


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(_Displayed, ExplanationData):
    """Why a model predicts what it does for one row. Print it, or read its attributes.

    Attributes
    ----------
    row, id
        The row's position among the queries, and its id if it has one.
    prediction, tally
        The answer, and each label's share of the vote.
    usual, effects
        The answer for an ordinary row, and by column name the signed steps from there to this one.
    neighbors : tuple
        The rows that voted, nearest first. Each has its ``row``, ``id``, ``label``, ``distance``,
        ``share`` and ``values``, any ``km``, and in regression its ``adjusted`` value.
    adjustments : dict
        By column name, how far it moved the neighbours' values on average: as an amount, or if
        ``is_log``, as a share. Empty if no value was adjusted.
    rest : Rest or None
        The number and the shares of further rows, when a tie or a radius brings in too many to
        list. With those of ``neighbors``, the shares add up to the vote.
    tie : Tie or None
        How many rows competed for the last places, and whether they shared them.
    outcomes : tuple
        For each output: the ``prediction``, the ``tally``, what it was ``settled_by``, and any
        expected ``costs``.
    columns : list
        For each column: ``distance``, its share of the distance to the neighbours, and
        ``nearness``, its share of how much nearer they are than other rows. These describe the
        distance, not the answer. They are None for a metric that cannot be split by column.
    trees : TreePart or None
        In a boosted space, the same two shares for the axes that the trees supply.
    unusualness : Unusualness or None
        The ``nearest`` distance; ``isolation``, the share of training rows that have a nearer
        neighbour; whether the row is ``far``; the ``strays``, which are columns far outside their
        range; and the ``unseen`` categories. None for a row that gets no prediction.
    unit, units
        The unit of the prediction, or None; and by name, those of the columns that have one.
    """

    def showing(self, columns: Sequence[str]) -> "Explanation":
        """Choose the columns to print, in place of the most relevant ones.

        Parameters
        ----------
        columns : str or list of str

        Returns
        -------
        Explanation
        """
        columns = [columns] if isinstance(columns, str) else list(dict.fromkeys(columns))
        if unknown := [name for name in columns if name not in self.names]:
            raise ValueError(
                tr(
                    "The model does not store {unknown}, only {names}.",
                    unknown=quoted(unknown),
                    names=quoted(self.names),
                )
            )
        return replace(self, shown=columns)

    def to_dict(self) -> dict[str, Any]:
        """Give the whole explanation in JSON's types.

        Returns
        -------
        dict
            Missing and infinite numbers are None.
        """
        fields = (
            "row",
            "id",
            "label",
            "adjusted",
            "distance",
            "km",
            "share",
            "weight",
            "tied",
            "values",
        )
        return jsonable(
            {
                "row": self.row,
                "id": self.id,
                "target": self.target,
                "prediction": self.prediction,
                "unit": self.unit,
                "usual": self.usual,
                "effects": self.effects,
                "adjustments": self.adjustments,
                "settings": asdict(self.settings),
                "outcomes": [_outcome_as_dict(outcome) for outcome in self.outcomes],
                "neighbors": [{name: getattr(n, name) for name in fields} for n in self.neighbors],
                "rest": self.rest and _rest_as_dict(self.rest),
                "tie": self.tie and asdict(self.tie),
                "columns": [column._asdict() for column in self.columns],
                "trees": self.trees and self.trees._asdict(),
                "unusualness": self.unusualness and asdict(self.unusualness),
            }
        )

    def to_json(self, indent: int | None = None) -> str:
        """Write `to_dict` as JSON.

        Parameters
        ----------
        indent : int, default=None
            As in `json.dumps`.

        Returns
        -------
        str
        """
        return json.dumps(self.to_dict(), ensure_ascii=False, indent=indent)

    def _each(self) -> Sequence["Explanation"]:
        return [self]


class Explanations(_Displayed, tuple[Explanation, ...]):
    """One `Explanation` per row. Printing shows the first few."""

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return Explanations(found) if isinstance(index, slice) else found

    def to_json(self, indent: int | None = None) -> str:
        """Write the explanations as a JSON list.

        Parameters
        ----------
        indent : int, default=None
            As in `json.dumps`.

        Returns
        -------
        str
        """
        return json.dumps([each.to_dict() for each in self], ensure_ascii=False, indent=indent)

    def reasons(self, n: int = 3) -> pl.DataFrame:
        """Put each row's largest effects into words, as in ``age = 19: +22 points for left``.

        Parameters
        ----------
        n : int, default=3

        Returns
        -------
        polars.DataFrame
            A line for each row, with the columns ``reason_1`` to ``reason_n``.
        """
        lines = [[*wording.reasons(each, n), *[None] * n][:n] for each in self]
        headings = {f"reason_{number + 1}": pl.String for number in range(n)}
        return pl.DataFrame(lines, headings, orient="row")

    def _each(self) -> Sequence[Explanation]:
        return self


def _lines(explanation: Explanation) -> Iterator[dict[str, Any]]:
    def line(neighbor: Neighbor | None, label: Any, distance: float, share: float) -> dict:
        several = len(explanation.outcomes) > 1
        return {
            "query": explanation.row,
            "query_id": explanation.id,
            "neighbor": neighbor and neighbor.row,
            "neighbor_id": neighbor and neighbor.id,
            **(
                {f"label_{j}": item for j, item in enumerate(label)}
                if several
                else {"label": label}
            ),
            "distance": distance,
            "share": share,
        }

    for neighbor in explanation.neighbors:
        cells = line(neighbor, neighbor.label, neighbor.distance, neighbor.share)
        more = {"adjusted": neighbor.adjusted, "km": neighbor.km}
        cells |= {name: value for name, value in more.items() if value is not None}
        taken = {*cells, *neighbor.names}
        for name, value in neighbor.values.items():
            cells[unused_name(name, taken) if name in cells else name] = value
        yield cells
    if rest := explanation.rest:
        if len(rest.tallies) == 1 and isinstance(tally := rest.tallies[0], dict):
            yield from (line(None, label, rest.nearest, share) for label, share in tally.items())
        else:
            means = one_or_all(None if isinstance(item, dict) else item for item in rest.tallies)
            has_adjusted = explanation.neighbors[0].adjusted is not None
            yield line(None, means, rest.nearest, rest.share) | (
                {"adjusted": means} if has_adjusted else {}
            )


def _outcome_as_dict(outcome: Outcome) -> dict[str, Any]:
    return {
        "prediction": outcome.prediction,
        "tally": _pairs(outcome.tally, "share"),
        "settled_by": outcome.settled_by,
        "level": _pairs(outcome.level, "mean_distance"),
        **({"costs": _pairs(outcome.costs, "expected_cost")} if outcome.costs else {}),
    }


def _rest_as_dict(rest: Rest) -> dict[str, Any]:
    tallies = [
        _pairs(tally, "share") if isinstance(tally, dict) else tally for tally in rest.tallies
    ]
    return {**vars(rest), "tallies": tallies}


def _pairs(by_label: dict[Any, float], name: str) -> list[dict[str, Any]]:
    """JSON's keys are text, which labels need not be."""
    return [{"label": label, name: value} for label, value in by_label.items()]
