"""Text that shows as it was typed, in whichever installed font has its characters."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

#: Tried first, for their plain strokes and their coverage. Any other font will do after these.
_PREFERRED = (
    "Microsoft YaHei",
    "PingFang SC",
    "Noto Sans CJK SC",
    "Source Han Sans SC",
    "Noto Sans CJK JP",
    "Hiragino Sans GB",
    "WenQuanYi Micro Hei",
    "SimHei",
)


def write(artist: Text, text: str, **style: Any) -> Text:
    """Give ``artist`` this text. It is never read as a formula."""
    artist.set(text=text, parse_math=False, usetex=False, **style)
    if not text.isascii():
        _cover(artist.get_fontproperties(), set(map(ord, text)) - {ord("\n")})
    return artist


def _cover(font: FontProperties, characters: set[int]) -> None:
    """Add families to ``font`` until it has these characters."""
    families = list(font.get_family())
    missing = characters - _characters(font_manager.findfont(font))
    for family, path in _listed_fonts() if missing else ():
        if missing & _characters(path):
            families.append(family)
            missing -= _characters(path)
            if not missing:
                break
    font.set_family(families)
    # Matplotlib lists fonts once and for all, so it does not know of one installed since. Such a
    # font can only be used alone, by its file.
    for path in _unlisted_fonts() if missing else ():
        if missing <= _characters(path):
            font.set_file(path)
            break


def _listed_fonts() -> Iterator[tuple[str, str]]:
    """Each family's most regular file."""

    def rank(entry: font_manager.FontEntry) -> tuple[int, bool, bool, str]:
        place = _PREFERRED.index(entry.name) if entry.name in _PREFERRED else len(_PREFERRED)
        return place, "Sans" not in entry.name, entry.weight != 400, entry.name

    seen = set()
    for entry in sorted(font_manager.fontManager.ttflist, key=rank):
        # A last-resort font has every character, as a box.
        if entry.name not in seen and "LastResort" not in entry.name.replace(" ", ""):
            seen.add(entry.name)
            yield entry.name, entry.fname


@cache
def _unlisted_fonts() -> list[str]:
    listed = {entry.fname for entry in font_manager.fontManager.ttflist}
    unlisted = set(font_manager.findSystemFonts()) - listed
    return sorted(unlisted, key=lambda path: ("Bold" in path, "LastResort" in path, path))


@cache
def _characters(path: str) -> frozenset[int]:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):  # removed since it was listed, or damaged
        return frozenset()
    return frozenset(font.get_charmap() if font.scalable else ())
