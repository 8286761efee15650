"""Methods that are built on the search and the vote.

``domain`` and ``tails``   whether a query is like the training rows
``imputation``             missing values from the nearest rows that have them
``intervals``              prediction intervals, from cross-fitted errors
``outlier_factor``         the local outlier factor
``prototypes``             the few rows that best predict the others
``smoothing``              probabilities that are never 0
"""
