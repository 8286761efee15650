"""The compiled loops: arrays in, arrays out. No other package imports Numba.

Kernels are serial and release the GIL; the layer above spreads them over threads. They allocate
nothing and trust their arguments.

Exact side
    ``distance`` defines each metric, ``found`` keeps the nearest rows of a query, ``measure``
    joins the two, ``crowds`` handles runs of equal rows and ``vote`` counts the votes.
Filter side (may only discard rows)
    ``embedding`` maps rows to a space where the metric is a sum of powers. ``sift`` (over
    ``tiles`` of ``packing``) and ``tree_search`` (over ``tree_build``) fill a ``shortlist``.
Plumbing
    ``jit`` compiles and caches, ``vectors`` holds the LLVM operations, ``rows`` reads any
    storage type.
"""

from nearkin.kernels.jit import on_compile

__all__ = ["on_compile"]
