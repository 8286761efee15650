import time
from types import SimpleNamespace

import pytest

from nearkin.index import filtering
from nearkin.index.panels import Panels
from nearkin.index.scan import ExactScan


@pytest.fixture
def work(monkeypatch):
    """Each query's number of candidates, the unfiltered queries, and the flat index's passes."""
    counted = SimpleNamespace(reranked=[], unfiltered=[], passes=[])
    measure, scan, fill = filtering.Filter._measure, ExactScan.search_some, Panels.fill

    def counting_measure(self, candidates, counts, *rest):
        counted.reranked.extend(counts[counts >= 0])
        measure(self, candidates, counts, *rest)

    def counting_scan(self, queries, chosen, *rest):
        counted.unfiltered.extend(chosen)
        scan(self, queries, chosen, *rest)

    def counting_fill(self, which, points, *rest):
        counted.passes.append((self.quantizer, len(points)))
        fill(self, which, points, *rest)

    monkeypatch.setattr(Panels, "fill", counting_fill)
    monkeypatch.setattr(filtering.Filter, "_measure", counting_measure)
    monkeypatch.setattr(ExactScan, "search_some", counting_scan)
    return counted


@pytest.fixture
def slow_calls(monkeypatch):
    """Delays a function, so that racing threads all reach it, and lists its calls' arguments."""

    def watch(owner, name):
        function, calls = getattr(owner, name), []

        def delayed(*arguments):
            calls.append(arguments)
            time.sleep(0.05)
            return function(*arguments)

        monkeypatch.setattr(owner, name, delayed)
        return calls

    return watch
