"""``nearkin app``: the whole job on a local page.

The page's forms hold the command line's own options. ``commands`` turns them into parsed arguments,
``steps`` runs the commands' functions on uploaded files, and ``workspace`` keeps the outcomes.
``server`` shows those as one page, which ``app.js`` keeps up to date.
"""

from nearkin.cli.app.server import run

__all__ = ["run"]
