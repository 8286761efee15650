"""Choosing among settings, columns and rows by cross-fitted loss.

``dependence`` tests what validation must keep apart, such as periods under ``drift``. ``trials``
scores every k and weighting with one neighbour search, ``tuner`` picks the winner among the
``options``, and ``curves`` is the record. ``text_choice`` leaves out the text that does not help,
and ``prototypes`` the rows that a condensed model can spare.
"""
