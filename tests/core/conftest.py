from types import SimpleNamespace

import pytest

from nearkin.search import filtering
from nearkin.search.scan import ExactScan


@pytest.fixture
def work(monkeypatch):
    """Counts the pairs that filters leave to be measured, and the queries that no filter served."""
    counted = SimpleNamespace(measured=[], unfiltered=[])
    measure, scan = filtering.measure_candidates, ExactScan.search_some

    def counting_measure(formula, rows, candidates, counts, *rest):
        counted.measured.extend(counts[counts >= 0])
        measure(formula, rows, candidates, counts, *rest)

    def counting_scan(self, queries, chosen, *rest):
        counted.unfiltered.extend(chosen)
        scan(self, queries, chosen, *rest)

    monkeypatch.setattr(filtering, "measure_candidates", counting_measure)
    monkeypatch.setattr(ExactScan, "search_some", counting_scan)
    return counted
