import pytest

from nearkin.language import using_language
from tests.cli.conftest import nearkin  # noqa: F401


@pytest.fixture
def in_chinese():
    with using_language("zh"):
        yield
