"""Names that scripts see in English, and that people see through `tr`.

The source passes them to `tr` in variables, so they are listed here for the catalogue.
"""

TASKS = "classification", "regression"
ROLES = (
    *("number", "category", "ordered", "boolean", "date"),
    *("clock", "text", "embedding", "latitude", "longitude"),
    *("id", "show", "match", "group", "ignore", "constant"),
)
MEASURES = (
    *("accuracy", "balanced accuracy", "log loss", "Brier score"),
    *("relative squared error", "score"),
)
WEIGHTINGS = (
    *("uniform", "distance", "triangular", "gaussian"),
    *("shepard", "shepard2"),
)
METRICS = (
    *("Euclidean", "Manhattan", "Chebyshev", "Mahalanobis"),
    *("Hamming", "Jaccard", "cosine", "correlation"),
)
#: The sample table's headings and labels.
IRIS = (
    *("sepal_length", "sepal_width", "petal_length", "petal_width"),
    *("species", "setosa", "versicolor", "virginica"),
)
ALL = *TASKS, *ROLES, *MEASURES, *WEIGHTINGS, *METRICS, *IRIS
