"""The compiled loops: arrays in, arrays out. No other package imports Numba.

Kernels are serial and release the GIL; the layer above spreads them over threads. They allocate
nothing and trust their arguments.

Exact side
    ``distance`` defines each metric, ``found`` keeps the nearest rows of a query, ``measure``
    joins the two, ``crowds`` handles runs of equal rows and ``vote`` counts the votes.
Filter side (may only discard rows)
    ``embedding`` maps rows to a space where the metric is a sum of powers. ``sift`` (over
    ``tiles`` of ``packing``) and ``tree_search`` (over ``tree_build``) fill a ``shortlist``.
Other kinds of rows (a floor under each row's distance picks those to measure)
    ``sparse`` has an inverted index, ``bits`` counts mismatches and ``gaps`` skips missing values;
    ``floors`` is what they share. ``metric_tree`` needs only the triangle inequality, and
    ``custom`` takes distances that come from outside.
Plumbing
    ``jit`` compiles and caches, ``vectors`` holds the LLVM operations, ``rows`` reads any
    storage type.
"""

from nearkin.kernels.jit import on_compile

__all__ = ["on_compile"]
