"""scikit-learn's grid search, with the neighbour search shared among the candidates."""

from numbers import Integral, Real
from time import perf_counter
from typing import Any, Self

import numpy as np
from sklearn import model_selection
from sklearn.base import is_classifier
from sklearn.model_selection import ParameterGrid, check_cv

from nearkin.progress import progress_bar
from nearkin.tuning import advice
from nearkin.tuning.dataset import Dataset
from nearkin.tuning.plan import Plan, configure, make_plan
from nearkin.tuning.runner import Runner
from nearkin.tuning.scoreboard import Part, Scoreboard
from nearkin.tuning.scorers import ONLY_SCORE, is_several, make_scorers, route


class GridSearchCV(model_selection.GridSearchCV):
    """Try every combination of parameters by cross-validation, and keep the best.

    The parameters, methods and results are those of `sklearn.model_selection.GridSearchCV`. For
    `KNeighborsClassifier` and `KNeighborsRegressor`, bare or at the end of a pipeline, one search
    per fold and metric serves every k and weighting, and a pipeline's earlier steps are fitted once
    per fold and setting. With ``cv=LeaveOneOut()``, a bare estimator needs one search in all. Any
    other estimator gets scikit-learn's search, unchanged.

    Parameters
    ----------
    estimator : estimator or Pipeline
    param_grid : dict or list of dicts
        The values to try, by parameter name.
    scoring : str, callable, list or dict, default=None
        None is the estimator's ``score``: accuracy or R².
    n_jobs : int, default=None
        The number of threads. None lets each search use the cores that the process may use, and
        fits a pipeline's earlier steps one fold at a time.
    refit : bool, str or callable, default=True
        Whether to fit the winner on all rows; with several scorers, which of them decides.
    cv : int, splitter or iterable of splits, default=None
        None is five folds, stratified for a classifier.
    verbose : int, default=0
        Above 0, show a progress bar.
    pre_dispatch, error_score, return_train_score
        As in scikit-learn.

    Attributes
    ----------
    best_estimator_, best_index_, best_params_, best_score_, scorer_, n_splits_, refit_time_
        As in scikit-learn.
    cv_results_ : dict
        As in scikit-learn. The time of shared work is divided evenly among those who share it.

    Warns
    -----
    nearkin.tuning.EdgeWarning
        If the best k or p is at an end of the range searched, and could go further.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from nearkin import KNeighborsClassifier
    >>> search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": range(1, 31)})
    >>> search.fit(*load_iris(return_X_y=True)).best_params_
    {'n_neighbors': 10}
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every split, then fit the best one on all rows.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
        **params
            For the estimator, the scorers and the splitter, as in scikit-learn. The usual ones are
            ``sample_weight`` and ``groups``.

        Returns
        -------
        self
        """
        if y is None or not self._has_usual_parameters():
            return super().fit(X, y, **params)
        candidates = list(ParameterGrid(self.param_grid))
        plan = make_plan(self.estimator, candidates)
        if not plan.groups:
            return super().fit(X, y, **params)
        self._search(plan, candidates, X, y, params)
        return self

    def _has_usual_parameters(self) -> bool:
        """If not, scikit-learn's search knows what to do, or what to say."""
        flag = bool | np.bool_
        return (
            hasattr(self.estimator, "get_params")
            and isinstance(self.param_grid, dict | list)
            and (isinstance(self.refit, flag | str) or callable(self.refit))
            and (isinstance(self.error_score, Real) or self.error_score == "raise")
            and isinstance(self.return_train_score, flag)
            and isinstance(self.verbose, Integral | np.bool_)
            and (self.n_jobs is None or isinstance(self.n_jobs, Integral))
            # Callbacks expect to hear of a fit for every candidate and split.
            and not any(name.endswith("callbacks") for name in vars(self))
        )

    def _search(self, plan: Plan, candidates: list[Any], X: Any, y: Any, params: Any) -> None:
        scorers = make_scorers(self.estimator, self.scoring)
        names, several = [scorer.name for scorer in scorers], is_several(self.scoring)
        if several:
            self._check_refit_names(names)
        data, split_params = route(self, scorers, X, y, params)
        cv = check_cv(self.cv, data.y, classifier=is_classifier(self.estimator))
        n_splits = cv.get_n_splits(data.X, data.y, **split_params)
        if n_splits == 0:
            raise ValueError("No fits were performed: cv gives no splits.")

        board = Scoreboard(candidates, n_splits, self.error_score)
        parts: list[Part] = ["test", "train"] if self.return_train_score else ["test"]
        with progress_bar(hidden=self.verbose <= 0, stays=True) as progress:
            runner = Runner(data, scorers, parts, board, self.n_jobs, self.pre_dispatch, progress)
            try:
                runner.run(plan, cv, split_params)
            except ValueError as error:
                advice.blame_the_right_row(str(error), plan.groups[0].estimator, data)
                raise
        if board.failed.all():
            causes = board.list_causes("fit", "score")
            advice.blame_the_right_row(causes, plan.groups[0].estimator, data)
        board.report_failures()

        if callable(self.scoring) and board.names not in ([], [ONLY_SCORE]):
            several, names = True, board.names  # it returned a dict
            self._check_refit_names(names)
        results = board.results(names, parts)
        if self.refit or not several:
            self._choose(results, self.refit if several else ONLY_SCORE, board)
            winner = configure(self.estimator, self.best_params_)
            advice.warn_if_at_edge(winner, candidates, self.best_index_, runner.smallest_fold)
            if self.refit:
                self._refit(winner, data)
        functions = {scorer.name: scorer.function for scorer in scorers}
        self.scorer_ = functions if is_several(self.scoring) else functions[ONLY_SCORE]
        self.cv_results_, self.n_splits_, self.multimetric_ = results, n_splits, several

    def _check_refit_names(self, names: list[str]) -> None:
        if self.refit is not False and not callable(self.refit) and self.refit not in names:
            raise ValueError(
                "For multi-metric scoring, the parameter refit must be set to the name of the "
                f"score that decides ({names}), to a callable, or to False. Got {self.refit!r}."
            )

    def _choose(self, results: dict[str, Any], name: str, board: Scoreboard) -> None:
        if callable(self.refit):
            best = self.refit(results)
            if not isinstance(best, Integral):
                raise TypeError(f"best_index_ returned is not an integer: refit gave {best!r}.")
            if not 0 <= int(best) < len(board.candidates):
                raise IndexError(f"best_index_ index out of range: refit gave {best}.")
        else:
            advice.refuse_without_scores(board, name, results[f"mean_test_{name}"])
            best = results[f"rank_test_{name}"].argmin()
            self.best_score_ = results[f"mean_test_{name}"][best]
        self.best_index_, self.best_params_ = best, results["params"][best]
        advice.warn_if_failed(board, best)

    def _refit(self, winner: Any, data: Dataset) -> None:
        start = perf_counter()
        winner.fit(data.X, data.y, **data.fit_params)
        self.best_estimator_, self.refit_time_ = winner, perf_counter() - start
        if hasattr(winner, "feature_names_in_"):
            self.feature_names_in_ = winner.feature_names_in_
