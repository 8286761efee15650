"""The model file: versioned JSON and arrays, with no pickle and no code.

A file holds what a fit was given and what it decided, never an index. Loading checks all of that,
and then builds an index that suits the CPU at hand.

From the outside in: ``model_file`` reads and writes a model. ``schema`` declares the records that
stand for it, and ``migration`` makes those from a file of an older format. ``records`` turns any
declared record into plain values and checks the way back. ``values`` maps those to JSON and arrays,
which ``archive`` stores.
"""

from nearkin.storage.archive import ModelFileError, is_model_file
from nearkin.storage.model_file import ModelFile, naming_damage, read_model, write_model
