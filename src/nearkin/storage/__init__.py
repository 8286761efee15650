"""The model file: versioned JSON and arrays, with no pickle and no code.

A file holds what a fit was given and what it decided, never an index. Loading fits again, so its
arrays pass the checks that a user's arrays pass, and the index suits the CPU at hand.

``archive`` is the container, and ``values`` maps Python values to JSON and arrays. ``plain`` says
what is kept of a plain estimator, and `nearkin.auto.packing` of an automatic one. ``format1``
brings an older file's content up to date.
"""

from nearkin.storage.archive import ModelFileError, is_model_file
from nearkin.storage.models import load, read_model, save, write_model

__all__ = ["ModelFileError", "is_model_file", "load", "read_model", "save", "write_model"]
