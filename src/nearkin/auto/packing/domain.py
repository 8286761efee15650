"""The `Domain`: ``far_beyond`` is its threshold, and ``domain.*`` are its arrays."""

import numpy as np

from nearkin.auto.encoding.fields import Encoding
from nearkin.auto.packing.stored import Stored, size
from nearkin.methods.domain import Domain


def write(stored: Stored, domain: Domain) -> None:
    stored.document["far_beyond"] = domain.threshold
    stored.put("domain", {name: getattr(domain, name) for name in ("spacings", "lows", "highs")})


def read(stored: Stored, encoding: Encoding) -> Domain:
    n_numbers = int(np.count_nonzero(encoding.kinds == "number"))
    return Domain(
        stored.floats("domain.spacings", None),
        size(stored.document["far_beyond"], "far_beyond"),
        stored.floats("domain.lows", n_numbers),
        stored.floats("domain.highs", n_numbers),
    )
