"""One offline page about a model: how good it is, how it was made, and where it goes wrong.

``page`` gathers the sections for the templates, which escape all text. The charts are SVG whose
lettering is left to the reader's browser, so it fits any screen and needs no font here. The page
has no script, and its content policy forbids loading anything.
"""

from nearkin.report.page import render_report, render_verdict, write_report

__all__ = ["render_report", "write_report"]
