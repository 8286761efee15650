"""Smaller models: the real rows that matter, with k and the weighting chosen anew.

``prototypes`` chooses the rows and the settings of a core model, and ``models`` makes an estimator
of them.
"""

from nearkin.condensing.models import condense

__all__ = ["condense"]
