"""From predictions and true values to a `Score`. Nothing here fits a model.

``evaluator`` gathers the predictions. ``scoring`` sums them up as a ``score``, with the intervals
of ``confidence``, and with ``ranking`` and ``cost_score``. ``threshold_table`` says what each
threshold would find, and ``label_noise`` which training labels their neighbours contradict.
"""

from nearkin.evaluation.confidence import (
    for_final_model,
    is_clear_gain,
    next_period_interval,
    variance_of_mean,
)
from nearkin.evaluation.evaluator import Evaluator, best_guess, score_model
from nearkin.evaluation.label_noise import N_NEIGHBORS, find_doubtful, judge_labels, neighbors_of
from nearkin.evaluation.score import RIVALS, ClassScore, Mistake, Predictions, Score, other_figures
from nearkin.evaluation.threshold_table import (
    Thresholds,
    cost_option,
    never_predicted,
    quantile_bands,
    thresholds,
)
