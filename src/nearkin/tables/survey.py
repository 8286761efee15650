"""What fastexcel does not tell of a sheet: merged and hidden cells, totals, unsolved formulas.

The survey also finds how far the cells reach. fastexcel asks for memory for the whole rectangle,
and ends the process if there is none, so that must be known first. Regular expressions over the
XML take a fraction of the time of reading the sheet; an XML parser would take several times it.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import IO
from xml.etree import ElementTree
from xml.sax.saxutils import unescape
from zipfile import ZipFile

import polars as pl
from xlsxwriter.utility import xl_cell_to_rowcol

#: A row and a column, counted from 0.
Cell = tuple[int, int]

#: The bytes that are scanned at a time, which bounds the memory.
_BLOCK = 1 << 23
_FILLED = r' r="[A-Z]{1,3}[0-9]+"(?:[^>]*[^/>])?>\s*<[^/]'
_FORMULA = r' r="[A-Z]+[0-9]+"[^>]*>\s*<(?:\w+:)?f(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)\s*<[^>]*>[^<]*'
#: The errors that Excel has had only since 2018.
NEW_ERROR = r"v>#(SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|PYTHON|TIMEOUT|EXTERNAL)!<"
_ODS_TAG = r"<table:(?:table|table-row|table-column|(?:covered-)?table-cell)(?:[ /][^>]*|>)"


@dataclass
class Survey:
    n_cells: int = 0
    lowest: Cell = (0, 0)
    rightmost: Cell = (0, 0)
    merged: list[tuple[Cell, Cell]] = field(default_factory=list)
    unsolved: list[Cell] = field(default_factory=list)  # formulas with no result
    totals: list[tuple[int, range]] = field(default_factory=list)  # each table's row and columns
    #: Times of a day or more, which fastexcel takes for empty in OpenDocument.
    has_long_times: bool = False
    has_new_errors: bool = False
    hidden_rows: list[range] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)

    def reach(self, *cells: Cell) -> None:
        self.lowest = max(self.lowest, *cells)
        self.rightmost = max(self.rightmost, *cells, key=lambda cell: cell[1])


def survey_xlsx(archive: ZipFile, position: int) -> Survey:
    book = ElementTree.fromstring(archive.read(_member(archive, "workbook.xml")))
    links = ElementTree.fromstring(archive.read(_member(archive, "workbook.xml.rels")))
    sheet = book.findall("{*}sheets/{*}sheet")[position]
    key = {name.rpartition("}")[2]: value for name, value in sheet.items()}["id"]
    target = {link.get("Id"): link.attrib["Target"] for link in links}[key]

    member, results = _member(archive, target), []
    survey = Survey(totals=list(_totals(archive, member)))
    with archive.open(member) as file:
        for text in _blocks(file):
            xml = pl.Series([text])
            _count_cells(survey, _references(_find(xml, _FILLED)))
            formulas = _find(xml, _FORMULA) if xml.str.contains("[<:]f[ >]")[0] else xml.clear()
            results.append(_results(formulas))
            for span in _find(xml, r'mergeCell ref="\w+:\w+'):
                first, last = map(xl_cell_to_rowcol, span.partition('"')[2].split(":"))
                survey.merged.append((first, last))
            survey.has_new_errors |= xml.str.contains(NEW_ERROR)[0]
            if " hidden=" in text:
                _find_hidden(survey, xml)
    settings = next((each.attrib for each in book.iterfind("{*}calcPr")), {})
    is_stale = settings.get("fullCalcOnLoad") in ("1", "true") or settings.get("calcOnSave") == "0"
    survey.unsolved = _unsolved(pl.concat(results), is_stale)
    return survey


def survey_ods(archive: ZipFile) -> dict[str, Survey]:
    """Every sheet, because fastexcel reads all of an OpenDocument file at once."""
    with archive.open("content.xml") as file:
        tags = pl.concat(_ods_tags(pl.Series([text])) for text in _blocks(file))
    sheets = tags.with_columns(sheet=pl.col("title").is_not_null().cum_sum()).filter(
        pl.col("sheet") > 0
    )
    titles = (
        unescape(title, {"&quot;": '"', "&apos;": "'"}) for title in tags["title"].drop_nulls()
    )
    return dict(zip(titles, map(_survey_of_tags, sheets.partition_by("sheet")), strict=True))


def _totals(archive: ZipFile, member: str) -> Iterator[tuple[int, range]]:
    with suppress(KeyError):  # a sheet with no table need have no links
        links = archive.read(_member(archive, f"{PurePosixPath(member).name}.rels"))
        for link in ElementTree.fromstring(links):
            if link.attrib["Type"].endswith("/table"):
                table = ElementTree.fromstring(
                    archive.read(_member(archive, link.attrib["Target"]))
                )
                if table.get("totalsRowCount", "0") != "0":
                    (_, left), (row, right) = map(xl_cell_to_rowcol, table.attrib["ref"].split(":"))
                    yield row, range(left, right + 1)


def _results(formulas: pl.Series) -> pl.DataFrame:
    """Each formula's cell and what is stored for it. Those that store an error are left out."""
    formula = pl.col("formula")
    result = formula.str.extract(r"[<:]v(?: [^>]*)?>([^<]*)$")
    is_text = formula.str.contains(r'^[^>]* t="str"')
    frame = pl.DataFrame({"formula": formulas, "cell": _references(formulas)})
    return frame.filter(~formula.str.contains(r'^[^>]* t="e"')).select(
        "cell",
        # Only a formula that gives text can have an empty result.
        is_absent=~formula.str.contains(r"[<:]v[ />]") | (~is_text & (result.fill_null("") == "")),
        is_zero=result.fill_null("").str.contains(r"^[0.]*$"),
    )


def _unsolved(results: pl.DataFrame, is_stale: bool) -> list[Cell]:
    """Scripts store nothing for a formula, or store 0 and mark the workbook as ``is_stale``."""
    is_zero, column = pl.col("is_zero"), pl.col("cell").str.strip_chars_end("0123456789")
    are_zeros = is_zero.all() | (is_zero.all() & (pl.len() > 1)).over(column)
    unsolved = results.filter(pl.col("is_absent") | (are_zeros & is_stale))
    return list(map(xl_cell_to_rowcol, unsolved["cell"].head(100)))


def _member(archive: ZipFile, target: str) -> str:
    """The entry that a path leads to, be it relative or absolute and in any letter case."""
    tail = PurePosixPath(target.lower().lstrip("./"))
    for name in archive.namelist():
        if PurePosixPath(name.lower().replace("\\", "/")).parts[-len(tail.parts) :] == tail.parts:
            return name
    raise KeyError(target)


def _blocks(file: IO[bytes]) -> Iterator[str]:
    """The XML in pieces that end with a row, or else with a tag."""
    rest = b""
    while block := file.read(_BLOCK):
        end = block.rfind(b"row>") + 4 if b"row>" in block else block.rfind(b">") + 1
        if end:
            yield (rest + block[:end]).decode(errors="replace")
        rest = block[end:] if end else rest + block
    yield rest.decode(errors="replace")


def _find(xml: pl.Series, pattern: str) -> pl.Series:
    return xml.str.extract_all(pattern)[0]


def _references(cells: pl.Series) -> pl.Series:
    return cells.str.splitn('"', 3).struct[1]


def _count_cells(survey: Survey, references: pl.Series) -> None:
    if len(references):
        letters = references.str.strip_chars_end("0123456789")
        last = max(letters.unique(), key=lambda name: (len(name), name))
        lowest = references.str.slice(letters.str.len_bytes()).cast(pl.Float64).arg_max()
        farthest = references.gather([lowest, letters.index_of(last)])  # type: ignore[list-item]
        survey.reach(*map(xl_cell_to_rowcol, farthest))
        survey.n_cells += len(references)


def _find_hidden(survey: Survey, xml: pl.Series) -> None:
    for tag in _find(xml, r'[<:](?:row|col) [^>]*hidden="(?:1|true)"[^>]*'):
        numbers = {name: int(value) for name, value in re.findall(r' (\w+)="(\d+)"', tag)}
        if "r" in numbers:
            survey.hidden_rows.append(range(numbers["r"] - 1, numbers["r"]))
        elif "min" in numbers:
            survey.hidden_columns.append(range(numbers["min"] - 1, numbers["max"]))


def _ods_tags(xml: pl.Series) -> pl.DataFrame:
    tag = pl.col("tag")

    def number(attribute: str) -> pl.Expr:
        return tag.str.extract(rf'{attribute}="([0-9]{{1,9}})').cast(pl.Int64).fill_null(1)

    return pl.DataFrame({"tag": _find(xml, _ODS_TAG)}).select(
        title=tag.str.extract(r'^<table:table [^>]*table:name="([^"]*)'),
        is_row=tag.str.starts_with("<table:table-row"),
        is_column=tag.str.starts_with("<table:table-column"),
        is_cell=tag.str.contains(r"^<table:(covered-)?table-cell"),
        repeats=number("-repeated"),
        height=number("rows-spanned"),
        width=number("columns-spanned"),
        is_filled=tag.str.contains("office:value-type", literal=True),
        is_formula=tag.str.contains("table:formula=", literal=True) & tag.str.ends_with("/"),
        hours=tag.str.extract(r'time-value="-?PT([0-9]{1,9})H').cast(pl.Int64),
        is_hidden=tag.str.contains('table:visibility="(collapse|filter)'),
    )


def _survey_of_tags(tags: pl.DataFrame) -> Survey:
    def passed(kind: str) -> pl.Expr:
        """How many rows, columns or cells there are up to and with this tag."""
        return (pl.col("repeats") * pl.col(kind)).cum_sum()

    tags = tags.with_columns(bottom=passed("is_row"), right=passed("is_column"))
    cells = tags.with_columns(right=passed("is_cell").over("bottom")).filter("is_cell")
    cells = cells.with_columns(row=pl.col("bottom") - 1, column=pl.col("right") - 1)
    filled = cells.filter("is_filled").select("row", "column")
    survey = Survey(n_cells=filled.height, has_long_times=bool((cells["hours"] >= 24).any()))
    if filled.height:
        survey.reach(filled.row(-1), filled.row(filled["column"].arg_max() or 0))
    spans = cells.filter(pl.col("height") * pl.col("width") > 1)
    for row, column, height, width in spans.select("row", "column", "height", "width").rows():
        survey.merged.append(((row, column), (row + height - 1, column + width - 1)))
    unsolved = cells.filter(pl.col("is_formula") & ~pl.col("is_filled"))
    survey.unsolved = unsolved.select("row", "column").head(100).rows()
    for kind, end, found in (
        ("is_row", "bottom", survey.hidden_rows),
        ("is_column", "right", survey.hidden_columns),
    ):
        hidden = tags.filter("is_hidden", kind).select(end, "repeats")
        found.extend(range(stop - n, stop) for stop, n in hidden.rows())
    return survey
