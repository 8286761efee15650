import pytest

from nearkin.search import Searcher


@pytest.fixture
def searches(monkeypatch):
    """A list that grows by the k of each neighbour search."""
    calls, nearest = [], Searcher.nearest

    def counting(self, queries, k, *args, **kwargs):
        calls.append(k)
        return nearest(self, queries, k, *args, **kwargs)

    monkeypatch.setattr(Searcher, "nearest", counting)
    return calls
