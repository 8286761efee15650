"""Choosing k and the other settings, with the neighbour search shared among the candidates."""

from nearkin.tuning.sweeps import sweep

__all__ = ["sweep"]
