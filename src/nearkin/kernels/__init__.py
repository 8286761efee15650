"""The compiled loops: arrays in, arrays out. No other package imports Numba.

Kernels are serial and release the GIL; the layer above spreads them over threads. They allocate
nothing and trust their arguments.

Exact distances
    ``distance`` defines each metric, ``heaps`` keeps the nearest rows of a query, and ``rerank``
    or ``rerank_together`` joins the two. ``custom`` takes distances that come from outside, and
    ``lists`` rearranges the results.
Filters (may only discard rows)
    ``embedding`` maps rows to the filter space, where the metric is a sum of powers.
    ``flat_filter`` (over ``tiles`` of rows from ``packing`` and ``projection``, whose sums
    ``brackets`` reads) and ``tree_search`` (over ``tree_build``) fill a ``shortlist`` of
    candidates. ``cell_filter`` runs the flat filter on the cells that ``cell_bounds`` leaves.
    ``direct`` fills one for a few queries, and ``directions`` shortens one under cosine.
    ``residual_filter`` fills one from the bits that ``residuals`` makes, by ``lookups``.
Searches by a lower bound on each row's distance
    ``sparse`` has an inverted index, ``binary`` counts mismatches and ``missing`` skips missing
    values; ``lower_bounds`` is what they share.
Votes
    ``duplicates`` finds groups of equal rows by their ``hashes``, ``label_weights`` sums their
    labels' weights, and ``vote`` counts the neighbours' votes.
Boosted trees, which shape an automatic model's space
    ``boosting`` grows them, and ``booster`` reads them.
Plumbing
    ``jit`` compiles for the ``cpu``, at once or in the ``background``, and ``cache`` keeps the
    result. ``vectors`` holds the LLVM operations and ``powers`` one of them. ``rows`` reads any
    storage type.
"""

from nearkin.kernels.background import wait_for_compiler
from nearkin.kernels.cache import writable_folder
from nearkin.kernels.jit import on_compile
