"""The maps from a row's fields to the point at which it is searched for.

``space`` applies one, with the same bits in any batch. ``learning`` proposes them, with ``descent``
for the trained one and ``vectors`` to scale each vector as one column. ``boosted`` adds the
``margins`` of trees, which ``boosting`` trains on the bins from ``binning``.
"""
