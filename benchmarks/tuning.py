"""The time and memory of tuning: ``python -m benchmarks.tuning [CASE ...]``.

Each measurement runs in its own process. nearkin's time is the best of three. scikit-learn's grid
takes minutes, so it runs once, after a small grid has started its workers.
"""

import argparse
import json
import warnings

import numpy as np
from sklearn import model_selection, neighbors
from sklearn.datasets import load_digits
from sklearn.model_selection import LeaveOneOut, cross_val_score

import nearkin
from benchmarks.datasets import split_table
from benchmarks.harness import best_of, in_own_process, reset_peak, resident_megabytes
from nearkin.core import WEIGHTINGS
from nearkin.tuning import EdgeWarning

CLASSIC_GRID = [
    {"weights": ["uniform"], "n_neighbors": range(1, 11)},
    {"weights": ["distance"], "n_neighbors": range(1, 11), "p": range(1, 6)},
]
DATA = {
    "digits": lambda: load_digits(return_X_y=True),
    "satellite": lambda: split_table("Satellite", "classes", None)[:2],
    "letter": lambda: split_table("LetterRecognition", "lettr", None)[:2],
}
MEMORY_ROWS = 20_000


def nearkin_grid(name):
    X, y = DATA[name]()
    search = nearkin.GridSearchCV(nearkin.KNeighborsClassifier(), CLASSIC_GRID, cv=5, n_jobs=-1)
    search.fit(X, y)  # load the compiled code
    seconds, _ = best_of(3, lambda: search.fit(X, y))
    scores = search.cv_results_["mean_test_score"]
    for params, score in zip(search.cv_results_["params"][::7], scores[::7], strict=True):
        if cross_val_score(nearkin.KNeighborsClassifier(**params), X, y).mean() != score:
            raise SystemExit(f"The shared score of {params} is not that of refitting.")
    return {"seconds": seconds, "best": search.best_score_}


def scikit_learn_grid(name):
    X, y = DATA[name]()
    search = model_selection.GridSearchCV(neighbors.KNeighborsClassifier(), {}, cv=5, n_jobs=-1)
    search.fit(X, y).set_params(param_grid=CLASSIC_GRID)
    seconds, _ = best_of(1, lambda: search.fit(X, y))
    return {"seconds": seconds, "best": search.best_score_}


def leave_one_out(name):
    X, y = DATA[name]()
    grid = {"n_neighbors": range(1, 51), "weights": list(WEIGHTINGS)}
    search = nearkin.GridSearchCV(nearkin.KNeighborsClassifier(), grid, cv=LeaveOneOut())
    works = {
        "tuning": lambda: search.fit(X, y),
        "search": lambda: nearkin.NearestNeighbors(n_neighbors=51).fit(X).kneighbors(),
    }
    for work in works.values():
        work()  # load the compiled code
    seconds = {name: best_of(3, work)[0] for name, work in works.items()}
    if not np.isclose(np.mean(search.predict(None) == y), search.best_score_, rtol=1e-12):
        raise SystemExit("The winner's score is not that of leaving each row out.")
    return seconds | {"best": search.best_score_}


def memory(n_candidates, n_classes):
    """The peak of a search scored on probabilities, beyond what the process held before."""
    X = np.random.default_rng(0).normal(size=(MEMORY_ROWS, 8))
    y = np.arange(MEMORY_ROWS) % int(n_classes)
    grid = {"n_neighbors": range(1, int(n_candidates) // 4 + 1), "weights": list(WEIGHTINGS)}
    search = nearkin.GridSearchCV(nearkin.KNeighborsClassifier(), {}, scoring="neg_log_loss")
    search.fit(X, y % 2).set_params(param_grid=grid)  # load the compiled code
    before = resident_megabytes()
    reset_peak()
    search.fit(X, y)
    return {"megabytes": resident_megabytes(peak=True) - before}


MEASUREMENTS = {f.__name__: f for f in (nearkin_grid, scikit_learn_grid, leave_one_out, memory)}


def measure(function, *arguments):
    return in_own_process("benchmarks.tuning", "--child", function.__name__, *arguments)


def report_grid(name, only):
    seconds = {}
    for tool, function in ("nearkin", nearkin_grid), ("scikit-learn", scikit_learn_grid):
        if only in (None, tool):
            result = measure(function, name)
            seconds[tool] = result["seconds"]
            print(f"{name}: {tool} {seconds[tool]:.3g} s, best score {result['best']:.4f}")
    if only is None:
        print(f"{name}: {seconds['scikit-learn'] / seconds['nearkin']:.0f} times faster")


def report_leave_one_out(name):
    result = measure(leave_one_out, name)
    print(
        f"{name}: leave-one-out of 200 candidates {result['tuning']:.3g} s, best score "
        f"{result['best']:.4f}; one search at k=51 {result['search']:.3g} s; "
        f"{result['tuning'] / result['search']:.2f} times as long"
    )


def report_memory():
    for n_candidates, n_classes in (20, 50), (200, 50), (20, 500), (200, 500):
        peak = measure(memory, n_candidates, n_classes)["megabytes"]
        print(
            f"memory: {n_candidates} candidates x {MEMORY_ROWS:,} rows x {n_classes} classes: "
            f"peak {peak:.0f} MB, where all the probabilities come to "
            f"{8e-6 * n_candidates * MEMORY_ROWS * n_classes:,.0f} MB"
        )


def main():
    cases = [*DATA, "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(cases))
    parser.add_argument("--only", choices=["nearkin", "scikit-learn"], help="time one tool's grids")
    parser.add_argument("--child", nargs="+", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        warnings.simplefilter("ignore", EdgeWarning)
        function, *values = arguments.child
        print(json.dumps(MEASUREMENTS[function](*values)))
        return
    if unknown := set(arguments.cases) - set(cases):
        parser.error(f"unknown cases: {sorted(unknown)}")
    for case in arguments.cases or cases:
        if case == "memory":
            report_memory()
        elif case == "letter":
            report_leave_one_out(case)
        else:
            report_grid(case, arguments.only)


if __name__ == "__main__":
    main()
