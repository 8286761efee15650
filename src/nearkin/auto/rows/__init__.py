"""The training rows, in an order and in folds that follow from their contents alone.

``training`` checks the arguments of ``fit``, ``shuffle`` orders the rows and columns of the
``problem``, and ``folds`` splits it without parting any of its ``groupings``.
"""
