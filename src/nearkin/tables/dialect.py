"""The separator and the quotation mark of a text file, from its first lines."""

import re

from nearkin.tables.shapes import kinds_of_cells

_SEPARATORS = ["\t;,", "|，", " "]  # a later group is more often part of a cell
_COMMENTS = re.compile(r"([#%]([ #%].*)?\n+)*")
_SPACED_NUMBERS = re.compile(r"(^|\t) *[-+.\d]+( +[-+.\deE?]+)+ *(\t|$)")
_COMMA_NUMBER = re.compile(r"(?<!\S)[-+]?\d[\d.]*,\d+%?(?!\S)")
_GROUPED_DIGITS = re.compile(r"(?<=\d) (?=\d{3}\b)")


def count_comments(head: str) -> int:
    """The comment lines at the top, less the last, which may be the header."""
    comments = _COMMENTS.match(head)[0].rstrip("\n")  # type: ignore[index]
    return comments.count("\n") if len(comments) < len(head.rstrip("\n")) else 0


def word_pattern(quote: str) -> str:
    """A cell of a whitespace-separated line."""
    return rf"{quote}[^{quote}]*{quote}|[^ \t]+"


def find_dialect(head: str, separator: str | None) -> tuple[str, str]:
    """Return the separator, which is a space for any whitespace, and the quotation mark."""
    quote = _find_quote(head)
    if declared := re.match(r'"?sep=(.)"?\n', head):  # Excel's convention
        separator = separator or declared[1]
    lines = re.sub(f"{quote}[^{quote}]*{quote}", "text", head).split("\n")
    return separator or _find_separator([line for line in lines if line.strip()]), quote


def _find_quote(head: str) -> str:
    """An apostrophe quotes only if it encloses whole cells in most lines, and ``"`` in none."""
    if "'" not in head or re.search(r'(?m)(^|[,;|\t]) *"', head):
        return '"'
    lines = head.strip().split("\n")[:40]
    marks = r"[,;|\t]" if re.search(r"[,;|\t]", lines[-1]) else " "
    encloses = [bool(re.search(rf"(^|{marks}) *'[^']*' *({marks}|$)", line)) for line in lines]
    return "'" if sum(encloses) > len(lines) / 2 else '"'


def _find_separator(head: list[str]) -> str:
    lines = head[:40]
    lower = [line.strip(" ") for line in lines[len(lines) // 2 :]]  # clear of titles
    marks = {
        mark
        for mark in "".join(_SEPARATORS)
        if sum(mark in line for line in lower) > len(lower) / 2
    }
    if any(len({line.count(mark) for line in lines}) == 1 for mark in marks & set("|，")):
        marks &= set(lines[0])  # this one parts every line, so a mark that the header lacks is text
    if " " in marks and not any("," in _COMMA_NUMBER.sub("", line) for line in lines):
        marks.discard(",")
    if marks == {" "} and " " not in lines[0] and all(kinds_of_cells(lower)):
        marks.clear()  # one column, as of dates with times
    for group in _SEPARATORS:
        found = [mark for mark in group if mark in marks]
        if len(found) > 1:
            from clevercsv import Sniffer  # slow to import, and most files have one candidate

            dialect = Sniffer().sniff("\n".join(lines), delimiters=found)
            found = [(dialect and dialect.delimiter) or found[0]]
        if found:
            return " " if found[0] == "\t" and _are_aligned(head) else found[0]
    return ","


def _are_aligned(lines: list[str]) -> bool:
    """Tell whether tabs only align cells: in varying number, or with spaces between numbers."""
    if len({len(line.split()) for line in lines}) > 1:
        return False
    n_tabs = {line.rstrip().count("\t") for line in lines}
    return len(n_tabs) > 1 or all(
        _SPACED_NUMBERS.search(_GROUPED_DIGITS.sub("", line)) for line in lines[1:] or lines
    )
