"""From predictions and true values to a `Score`. Nothing here fits a model.

``evaluator`` gathers the predictions. ``scores`` sums them up, with ``intervals``, ``ranking`` and
``cost_score``, and ``threshold_table`` says what each threshold would find.
"""
