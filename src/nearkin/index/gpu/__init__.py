"""Brute force on a PyTorch device. The device only discards rows; the CPU reranks the rest.

``halves`` rounds points to float16, so that one matrix product *scores* a block of pairs, and says
what a score proves about a distance. ``tiles`` keeps the rows on the device, or streams them
through it, and finds each query's lowest scores. ``index`` shows that no other row can be a
neighbour, and leaves the queries for which it cannot to a CPU index.

This is the only code that imports PyTorch. It reads PyTorch's global settings and changes none.
"""

from nearkin.index.gpu.index import DeviceIndex

__all__ = ["DeviceIndex"]
