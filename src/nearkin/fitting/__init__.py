"""From a table to a tuned model, and to a score that will hold on new rows.

Start with ``steps``, which lists what a fit does. Everything here takes plain `Settings`, and
nothing takes or builds an estimator.

``wild`` finds mistyped targets, and ``dependence`` what validation must keep apart, such as periods
that drift. ``trials`` scores every k and weighting with one search, ``tuner`` picks the winner, and
``adjusting`` decides how far a regression adjusts its neighbours' values. ``text_choice`` drops the
free text that does not help, and ``notes`` says what deserves a look.

The other modules repeat or extend the fit: ``nested`` for an honest score beside its ``rivals``,
``column_importance`` without each column, ``selection`` for a smaller model, and ``auditing`` to
judge the rows.
"""

from nearkin.fitting.auditing import audit, audit_table
from nearkin.fitting.changes import change_rows, wild_notes
from nearkin.fitting.column_importance import Importance, importance
from nearkin.fitting.nested import FEWEST_ROWS_TO_SCORE, nested_score, score_other, scored_answers
from nearkin.fitting.rivals import score_fitted
from nearkin.fitting.selection import check_share, choose_prototypes, condensed, count_kept
from nearkin.fitting.settings import Settings, as_choices
from nearkin.fitting.steps import fit, fit_without_target, prepare
