import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_iris


@pytest.fixture
def ax():
    return Figure(layout="constrained").add_subplot()


@pytest.fixture(scope="session")
def iris():
    X, y = load_iris(return_X_y=True, as_frame=True)
    X.columns = ["sl", "sw", "pl", "pw"]
    return X, y.map(dict(enumerate(["setosa", "versicolor", "virginica"])))
