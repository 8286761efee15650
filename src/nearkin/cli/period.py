"""``--since`` and ``--until``: letting only the training rows of some period vote."""

import datetime
import re

import polars as pl

from nearkin.cli.parser import UsageError
from nearkin.columns import Date
from nearkin.language import tr
from nearkin.tabular import TableModel
from nearkin.text import show

_DATE = re.compile(r"(\d{4})(?:[-/.年]?(\d\d?)月?(?:[-/.]?(\d\d?)日?)?|年)?")


def in_period(
    model: object, since: str | None, until: str | None, n_jobs: int | None
) -> TableModel:
    """The model of the rows from the start of ``since`` to the end of ``until``."""
    if not isinstance(model, TableModel) or (time := model.time) is None:
        raise UsageError(
            tr(
                "--since and --until need a model that has one time column. Name it with nearkin "
                "fit --time."
            )
        )
    times = model.table[time.name]
    kept = times.is_not_null()
    for option, text in (("--since", since), ("--until", until)):
        if text is not None and isinstance(time, Date):
            start, end = _span(option, text)
            kept &= times >= start if option == "--since" else times < end
        elif text is not None:
            if (value := pl.Series([text.strip()]).cast(float, strict=False).item()) is None:
                raise UsageError(
                    tr(
                        "{option} takes a number, since {name!r} holds numbers.",
                        option=option,
                        name=time.name,
                    )
                )
            kept &= times >= value if option == "--since" else times <= value
    if not kept.any():
        raise ValueError(
            tr(
                "No training row lies in that period: {name!r} runs from {first} to {last}.",
                name=time.name,
                first=show(times.min()),
                last=show(times.max()),
            )
        )
    return model.restricted(kept.to_numpy(), n_jobs)


def _span(option: str, text: str) -> tuple[datetime.datetime, datetime.datetime]:
    """The start of a day, a month or a year, and the start of the next."""
    found = _DATE.fullmatch(text.strip())
    parts = [int(part) for part in found.groups() if part] if found else [0]
    try:
        start = datetime.datetime(*[min(parts[0], 9998), *parts[1:], 1, 1][:3])  # type: ignore[arg-type]
    except ValueError:
        raise UsageError(
            tr(
                "{option} takes a day, a month or a year, such as 2024-03-31, 2024-03 or 2024, and "
                "not {text!r}.",
                option=option,
                text=text,
            )
        ) from None
    return start, pl.Series([start]).dt.offset_by(("1y", "1mo", "1d")[len(parts) - 1]).item()
