import pytest

from nearkin.index import choice


@pytest.fixture(scope="module", params=["torch:cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs a GPU")
    return request.param


@pytest.fixture(autouse=True)
def record_cpu_builds(monkeypatch):
    """Gives each device index a list, ``cpu_builds``, of the times it asked for a CPU index."""
    build = choice.build_on_device

    def recording(rows, metric, params, on_cpu, n_jobs):
        calls = []
        index = build(rows, metric, params, lambda n: calls.append(n) or on_cpu(n), n_jobs)
        index.cpu_builds = calls
        return index

    monkeypatch.setattr(choice, "build_on_device", recording)
