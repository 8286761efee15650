"""One search, and a vote under each of many rules."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from nearkin.estimators.inputs import naming_columns
from nearkin.estimators.kneighbors import KNeighborsLearner
from nearkin.estimators.learner import Detail
from nearkin.voting import Rule, Votes, count_votes, poll

#: Some of the queries, and their votes under each of a model's ``ballots_``, with a row per rule.
Swept = tuple[slice | np.ndarray, list[Votes]]


def sweep(
    model: KNeighborsLearner, X: Any, rules: Sequence[Rule], detail: Detail = "tallies"
) -> Iterator[Swept]:
    """What a fitted model would answer under each rule, in batches of bounded memory.

    ``X=None`` leaves each training row out in turn. A batch is ``(which, votes)``: the queries
    that it answers, and a `Votes` for each of ``model.ballots_``, with a row per rule. Rules run
    fastest in rising order of k.

    Examples
    --------
    >>> from nearkin import KNeighborsClassifier
    >>> model = KNeighborsClassifier().fit([[1], [3], [4]], ["red", "blue", "blue"])
    >>> [votes.winners.tolist() for _, (votes,) in sweep(model, [[0]], [Rule(1), Rule(3)])]
    [[[1], [0]]]
    """
    queries = model.check_queries(X)
    extra_bytes = bytes_per_query(model, len(rules), detail)
    ties, n_jobs = model.ties, model.n_jobs
    with naming_columns(model):
        for near in poll(model.searcher_, queries, rules, ties, n_jobs, extra_bytes):
            votes = [count_votes(near, b, rules, ties, detail, n_jobs) for b in model.ballots_]
            yield near.queries, votes


def bytes_per_query(model: KNeighborsLearner, n_rules: int, detail: Detail) -> int:
    """The size of one query's votes."""
    return n_rules * sum(
        4 if detail == "winners" and ballots.elects else 4 + 8 * ballots.table.n_columns
        for ballots in model.ballots_
    )
