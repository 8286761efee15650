"""From whatever the user passed to one float matrix, at fit and at predict alike::

    frames    the user's table, as a Polars frame
    columns   the columns in use, typed, with nulls; the others are set aside by their ``roles``
    fields    numbers, category codes, a date's places in cycles, and vectors

A vector is one of the ``embeddings``, or free text as its ``vocabulary`` maps it. ``task`` says
what the target holds, and ``novelty`` which cells of a new row are unexpected.
"""
