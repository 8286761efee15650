"""Jinja's templates for every page. They escape all text, and are in the reader's language."""

from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from nearkin import text
from nearkin.language import LANGUAGES, catalog, get_language, tr

_FILTERS = "capitalized", "clauses", "count", "full_stop", "listing", "number", "percent", "show"


@cache
def templates(*packages: str) -> Environment:
    """Those in the ``templates`` folders of these packages."""
    pages = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in packages]),
        extensions=["jinja2.ext.i18n"],
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.policies["ext.i18n.trimmed"] = True
    pages.install_gettext_callables(  # type: ignore[attr-defined]
        tr, lambda *forms: catalog().ngettext(*forms), newstyle=True
    )
    pages.filters |= {name: getattr(text, name) for name in _FILTERS}
    # A constant's filter would run once, when the template is compiled, so these are functions.
    pages.globals |= {"tr": tr, "between": text.between, "lang": lambda: LANGUAGES[get_language()]}
    return pages
