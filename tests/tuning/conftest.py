import pytest

from nearkin.core import search


@pytest.fixture
def searches(monkeypatch):
    """A list that grows by the k of each neighbour search."""
    calls, nearest = [], search.nearest

    def counting(searcher, queries, k, *args, **kwargs):
        calls.append(k)
        return nearest(searcher, queries, k, *args, **kwargs)

    monkeypatch.setattr(search, "nearest", counting)
    return calls
