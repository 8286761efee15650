"""What is refused before PyTorch is needed."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

from nearkin import NearestNeighbors


@pytest.mark.parametrize(
    ("params", "X", "message"),
    [
        ({"device": "gpu"}, np.eye(3), "must be 'cpu', 'cuda'"),
        ({"p": 1}, np.eye(3), "not 'manhattan'"),
        ({"metric_params": {"w": [1, 2, 3]}}, np.eye(3), "unweighted"),
        ({"metric": "cosine", "metric_params": {"w": [1, 2, 3]}}, np.eye(3), "unweighted"),
        ({"algorithm": "kd_tree"}, np.eye(3), "has no kd_tree"),
        ({}, sparse.eye_array(3, format="csr"), "dense rows"),
    ],
)
def test_refusals(params, X, message):
    with pytest.raises(ValueError, match=message):
        NearestNeighbors(**{"device": "cuda"} | params).fit(X)


def test_the_extras_load_lazily_and_a_missing_one_is_named():
    code = """
import sys, nearkin
nearkin.NearestNeighbors().fit([[0]])
assert not {"torch", "dask"} & set(sys.modules)
class Missing:
    def find_spec(self, name, *rest):
        if name == "torch":
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Missing())
nearkin.NearestNeighbors(device="cuda").fit([[0]])
"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[gpu]"' in run.stderr.splitlines()[-1]
