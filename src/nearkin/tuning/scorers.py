"""From ``scoring`` to scorers, and from the keywords of ``fit`` to whoever takes them."""

from collections.abc import Callable
from inspect import signature
from numbers import Real
from typing import Any, NamedTuple

import sklearn
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring, get_scorer
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import process_routing

from nearkin.tuning.dataset import Dataset, Params
from nearkin.tuning.formulas import FORMULAS, Formula
from nearkin.tuning.pipelines import is_pipeline
from nearkin.warn import warn

#: The name of the score when there is only one.
ONLY_SCORE = "score"
_MADE_SCORER = type(get_scorer("accuracy"))


class Scorer(NamedTuple):
    name: str
    given: Any  # as the user wrote it: None, a name or a callable
    function: Callable[..., Any]

    @property
    def reads_only_answers(self) -> bool:
        """Whether it comes from ``make_scorer``, and so cannot look into the estimator."""
        return type(self.function) is _MADE_SCORER

    def formula(self, estimator: Any, params: Params) -> Formula | None:
        """The formula that gives the same score, if there is one."""
        classifies, name = is_classifier(estimator), self.given
        if name is None:
            if params and is_pipeline(estimator) and get_config()["enable_metadata_routing"]:
                return None  # its `score` shares the parameters out among the steps
            name = "accuracy" if classifies else "r2"
        formula = FORMULAS.get(name) if isinstance(name, str) else None
        if formula is None or (formula.reads == "values") == classifies:
            return None
        return None if params.keys() - {"sample_weight"} else formula

    def __call__(self, estimator: Any, part: Dataset) -> dict[str, Any]:
        """The score by name; a callable that is the only scorer may give several."""
        result = self.function(estimator, part.X, part.y, **part.score_params[self.name])
        several = isinstance(result, dict) and self.name == ONLY_SCORE
        return result if several else {self.name: result}


def as_number(score: Any) -> float:
    number = score.item() if getattr(score, "size", None) == 1 else score
    if not isinstance(number, Real):
        raise ValueError(f"scoring must return a number, got {score!r} ({type(score)}) instead.")
    return float(number)


def is_several(scoring: Any) -> bool:
    return isinstance(scoring, list | tuple | set | dict)


def make_scorers(estimator: Any, scoring: Any) -> list[Scorer]:
    checked = check_scoring(estimator, scoring)
    if not is_several(scoring):
        return [Scorer(ONLY_SCORE, scoring, checked)]
    named = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
    return [Scorer(name, given, check_scoring(estimator, given)) for name, given in named.items()]


def route(
    search: Any, scorers: list[Scorer], X: Any, y: Any, params: Params
) -> tuple[Dataset, Params]:
    """Share out ``params`` as scikit-learn's search does. Also return the splitter's."""
    X, y = indexable(X, y)
    if not get_config()["enable_metadata_routing"]:
        fit_params = {name: value for name, value in params.items() if name != "groups"}
        shares = {}
        for scorer in scorers:
            shares[scorer.name] = _offer_weights(search, scorer, params.get("sample_weight"))
        return Dataset(X, y, fit_params, shares), {"groups": params.get("groups")}

    routed = process_routing(search, "fit", **params)
    shares = {ONLY_SCORE: dict(routed.scorer.score)}
    if is_several(search.scoring):
        router = check_scoring(search.estimator, search.scoring)
        each = process_routing(router, "score", **routed.scorer.score)
        shares = {scorer.name: dict(each[scorer.name].score) for scorer in scorers}
    return Dataset(X, y, dict(routed.estimator.fit), shares), dict(routed.splitter.split)


def _takes_weights(estimator: Any, scorer: Scorer) -> bool:
    function: Any = estimator.score if scorer.given is None else scorer.function
    if not scorer.reads_only_answers:
        return "sample_weight" in signature(function).parameters
    if sklearn.__version__.startswith(("1.7.", "1.8.")):  # these have no public way
        return function._accept_sample_weight()
    return "sample_weight" in function.get_metadata_routing().score.requests


def _offer_weights(search: Any, scorer: Scorer, weights: Any) -> Params:
    if weights is None:
        return {}
    if _takes_weights(search.estimator, scorer):
        return {"sample_weight": weights}
    warn(
        f"The scoring {scorer.function} does not support sample_weight, so it counts all rows "
        "alike, though the fit does not."
    )
    return {}
