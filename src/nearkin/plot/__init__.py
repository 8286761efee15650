"""Pictures of rows, neighbours, searches and errors. Each function takes ``ax=`` and returns it.

What to draw is worked out apart from the drawing, and the report uses it too: ``models`` sees any
model in its user's columns, ``planes`` flattens rows to two dimensions, ``searches`` reads curves
from a tuning run, and ``key`` gives each class its look.

``canvas`` and ``lettering`` put text on the axes. Nothing here changes Matplotlib's settings, and
pyplot is imported only to make a figure when no axes are given.
"""

from nearkin.plot.errors import confusion_matrix, predicted_vs_actual, roc_curve
from nearkin.plot.maps import classes, regions
from nearkin.plot.neighborhood import neighbors
from nearkin.plot.tuning import heat_map, score_curves

__all__ = [
    "classes",
    "confusion_matrix",
    "heat_map",
    "neighbors",
    "predicted_vs_actual",
    "regions",
    "roc_curve",
    "score_curves",
]
