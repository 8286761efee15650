import pytest

try:
    import torch
except ImportError:
    collect_ignore = ["test_answers.py", "test_bounds.py", "test_memory.py", "test_settings.py"]


@pytest.fixture(scope="module", params=["torch:cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return request.param
