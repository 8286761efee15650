import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

# Tests run side by side, where BLAS's threads would mostly wait for each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Whatever the system's language is.
os.environ["NEARKIN_LANG"] = "en"
# No test opens a window.
os.environ["MPLBACKEND"] = "agg"

# Seeded, and without deadlines: a test's first example may wait for a kernel to compile.
settings.register_profile(
    "nearkin",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("nearkin")


def pytest_configure(config):
    # Many tests predict their own training rows. The tests of this note ask for it by name.
    config.addinivalue_line("filterwarnings", "ignore:.* in the training data")


@pytest.fixture(autouse=True, scope="session")
def _waiting_for_the_compiler():
    """So that which index answers does not depend on what is in the compile cache."""
    from nearkin.index import adaptive

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(adaptive, "without_waiting", lambda work, *arguments: work(*arguments))
        yield


@pytest.fixture(scope="session")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if path is None:
        pytest.skip("Chromium is not on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
