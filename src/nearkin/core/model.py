"""A fitted model, and the loop that searches and votes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, Self

import numpy as np

from nearkin.core import search
from nearkin.core.costs import Costs
from nearkin.core.inputs import Schema
from nearkin.core.label_weights import LabelWeights, label_weights
from nearkin.core.neighbors import Neighbors, Queries
from nearkin.core.outliers import outlier_tallies, with_label
from nearkin.core.rules import Rule
from nearkin.core.searcher import Searcher
from nearkin.core.targets import Targets
from nearkin.core.votes import Answers, Batch, Detail, bytes_per_query, count_votes, gather
from nearkin.locks import built_once, state_without_built

_K = attrgetter("k")
#: The targets of a model that only searches.
NO_TARGETS = Targets(np.empty((0, 0)), [], False)


@dataclass(frozen=True, eq=False)
class Model:
    """All that a fit produces. It never changes, so any number of threads can share it.

    The settings of the vote are not part of it: each call brings its own `Rule`.
    """

    schema: Schema
    searcher: Searcher
    targets: Targets = NO_TARGETS
    row_ids: np.ndarray | None = None  # what the user calls the rows, if not by number
    outlier_labels: list[Any] | None = None  # for each output, where a radius holds no row

    def queries(self, X: Any) -> Queries:
        """X, checked. None stands for each training row, left out by its row number."""
        return self.searcher.left_out() if X is None else Queries(self.schema.read(X))

    def answer(
        self,
        queries: Queries,
        rules: Sequence[Rule],
        detail: Detail,
        n_jobs: int | None,
        nearest: np.ndarray | None = None,
    ) -> Answers:
        """The outcome of `vote` for all the queries. Their least distances go into ``nearest``."""
        return gather(self.vote(queries, rules, detail, n_jobs), queries.points.shape[0], nearest)

    def vote(
        self, queries: Queries, rules: Sequence[Rule], detail: Detail, n_jobs: int | None
    ) -> Iterator[Batch]:
        """Search once, and vote under every rule, in batches of bounded memory."""
        outputs = self.label_weights()
        search.check_k(self.searcher, queries, max(map(_K, rules)))
        extra_bytes = bytes_per_query(outputs, rules, detail)
        for near in self.neighbors(queries, rules, n_jobs, extra_bytes):
            votes = count_votes(near, outputs, rules, detail, n_jobs, self.targets.classes)
            if self.searcher.keys is not None and not near.counts.all():
                winner, tally = self.vote_of_all(rules[0].costs)
                votes[0].winners[:, near.counts == 0] = winner
                votes[0].tallies[:, near.counts == 0] = tally
            yield near, votes

    def neighbors(
        self, queries: Queries, rules: Sequence[Rule], n_jobs: int | None, extra_bytes: int = 0
    ) -> Iterator[Neighbors]:
        """The one search that serves all these rules."""
        rule = rules[0]
        if rule.k == 0:
            return search.within(
                self.searcher, queries, rule.radius, rule.keeps_groups, n_jobs, extra_bytes
            )
        n_places = 0
        for each in rules:
            n_places = max(n_places, each.n_places)
            extra_bytes += 32 * each.k * callable(each.weights)  # it sees every place
        return search.nearest(
            self.searcher, queries, n_places, rule.keeps_groups, n_jobs, extra_bytes
        )

    def predictions(self, answers: Answers, rule: Rule) -> np.ndarray:
        """The labels or means of the first rule, shaped like y."""
        if not self.targets.classes:
            means = answers.tallies[0][0]
            return means if self.targets.is_2d else means[:, 0]
        if rule.k == 0:
            self._answer_outliers(answers, rule)
        if not self.targets.is_2d:
            return self.labels[0].take(answers.winners[0][0])
        pairs = zip(self.labels, answers.winners, strict=True)
        return np.column_stack([labels.take(winners[0]) for labels, winners in pairs])

    def probabilities(self, answers: Answers, rule: Rule) -> list[np.ndarray]:
        """For each output, an array of shape (n_queries, n_classes)."""
        if rule.k == 0:
            self._answer_outliers(answers, rule)
        return [tallies[0] for tallies in answers.tallies]

    @property
    def labels(self) -> list[np.ndarray]:
        """For each output, what can be predicted. A winner of -1 is the outlier label, the last."""
        if self.outlier_labels is None:
            return self.targets.classes
        return list(map(with_label, self.targets.classes, self.outlier_labels))

    def vote_of_all(self, costs: Costs | None) -> tuple[np.ndarray, np.ndarray]:
        """For a query with no cell or no match: the winner and tally if all rows vote alike."""
        tally = self._tally_of_all()[None]
        return costs.decide(self.targets.classes, tally) if costs else tally.argmax(axis=1), tally

    def _answer_outliers(self, answers: Answers, rule: Rule) -> None:
        if len(outliers := np.flatnonzero(answers.winners[0][0] < 0)):
            given = outlier_tallies(outliers, self.outlier_labels, self.targets, rule.radius)
            for tallies, tally in zip(answers.tallies, given, strict=True):
                tallies[:, outliers] = tally

    def with_names(self, names: np.ndarray | None) -> Self:
        """The same model, whose columns have these names or none."""
        return replace(self, schema=self.schema._replace(names=names))

    def with_values(self, values: np.ndarray) -> Self:
        """The regression of other values, of shape (n_rows, n_outputs), with the same weights."""
        weights = self.targets.weights
        return replace(self, targets=Targets(values, [], values.shape[1] > 1, weights, weights))

    def restricted(self, among: np.ndarray, n_jobs: int | None) -> "Model":
        """The same model, in which only the rows in the mask can be neighbours."""
        return replace(self, searcher=self.searcher.restricted(among, n_jobs))

    @built_once
    def label_weights(self) -> list[LabelWeights]:
        return label_weights(self.targets, self.searcher.duplicates)

    @built_once
    def _tally_of_all(self) -> np.ndarray:
        if self.targets.usual is not None:
            return self.targets.usual
        values, weights = self.targets.values, self.targets.weights
        weights = np.ones(len(values)) if weights is None else weights
        order = np.lexsort((weights, *values.T))  # so that the sums are alike in any row order
        values, weights = values[order], weights[order]
        if self.targets.classes:
            return np.bincount(values[:, 0], weights, len(self.targets.classes[0])) / weights.sum()
        return (values * weights[:, None]).sum(axis=0) / weights.sum()

    __getstate__ = state_without_built
