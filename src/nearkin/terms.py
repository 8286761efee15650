"""Names that scripts see in English, and that people see through `tr`.

They are listed here so that the catalogue holds them.
"""

from nearkin.language import mark

TASKS = mark("classification"), mark("regression")
ROLES = (
    *(mark("number"), mark("category"), mark("ordered"), mark("boolean"), mark("date")),
    *(mark("clock"), mark("text"), mark("embedding"), mark("latitude"), mark("longitude")),
    *(mark("id"), mark("show"), mark("match"), mark("group"), mark("ignore"), mark("constant")),
)
MEASURES = (
    *(mark("accuracy"), mark("balanced accuracy"), mark("log loss"), mark("Brier score")),
    *(mark("relative squared error"), mark("score")),
)
WEIGHTINGS = (
    *(mark("uniform"), mark("distance"), mark("triangular"), mark("gaussian")),
    *(mark("shepard"), mark("shepard2")),
)
METRICS = (
    *(mark("Euclidean"), mark("Manhattan"), mark("Chebyshev"), mark("Mahalanobis")),
    *(mark("Hamming"), mark("Jaccard"), mark("cosine"), mark("correlation")),
)
#: The sample table's headings and labels.
IRIS = (
    *(mark("sepal_length"), mark("sepal_width"), mark("petal_length"), mark("petal_width")),
    *(mark("species"), mark("setosa"), mark("versicolor"), mark("virginica")),
)
