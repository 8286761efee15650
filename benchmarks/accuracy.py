"""The automatic models beside other learners: ``python -m benchmarks.accuracy``.

Every tool has its default settings. The automatic model, CatBoost and LightGBM get each table as it
is; the others get medians for missing numbers and one-hot categories. Scores are in %, and a fit's
time is CPU time on one thread. The other tools' results are kept in ``build/accuracy.json``.
"""

import argparse
import json
import time
import warnings
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets, ensemble, neighbors
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from threadpoolctl import threadpool_limits

import nearkin
from benchmarks.datasets import mlbench, r_table

BASELINES = Path("build/accuracy.json")
MOST_ROWS = 10_000


def uci(name, target, *left_out):
    def load():
        frame = mlbench(name).dropna(subset=target)
        return frame.drop(columns=[target, *left_out]), frame[target].to_numpy()

    return load


def from_r(package, name, target, *left_out, log=False):
    """At most `MOST_ROWS` shuffled rows. ``left_out`` columns name the row or leak the target."""

    def load():
        frame = r_table(package, name).dropna(subset=target)
        frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0, ignore_index=True)
        frame = frame.drop(columns=list(left_out)).apply(floats_or_unordered)
        y = frame.pop(target).to_numpy()
        return frame, np.log(y) if log else y

    return load


def floats_or_unordered(column):
    """No tool is told the order of a category's levels, since not all can use it."""
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float)
    return column.astype(object).astype("category")


def bundled(load):
    return lambda: load(return_X_y=True, as_frame=True)


def made(make, n_rows, **settings):
    return lambda: make(n_rows, random_state=0, **settings)


def three_times_five_folds(splitter, X, y):
    for seed in range(3):
        yield from splitter(5, shuffle=True, random_state=seed).split(X, y)


def three_folds(splitter, X, y):
    """On a larger table, the first fold alone is as precise."""
    splits = splitter(3, shuffle=True, random_state=0).split(X, y)
    return islice(splits, 3 if len(y) <= 3000 else 1)


def accuracy(model, X, y):
    return accuracy_score(y, model.predict(X))


def r_squared(model, X, y):
    return r2_score(y, model.predict(X))


def brier_skill(model, X, y):
    """R² for probabilities: 1 - the Brier score / that of the classes' shares."""
    truth = y[:, None] == model.classes_
    return r2_score(truth, model.predict_proba(X), multioutput="variance_weighted")


class Suite(NamedTuple):
    score: Callable
    splits: Callable
    tools: tuple[str, ...]
    tables: dict[str, Callable]


SIMPLE = ("default kNN", "nearkin", "forest")
STRONG = ("nearkin", "CatBoost", "LightGBM", "forest")
SUITES = {
    "classes": Suite(
        brier_skill,
        three_folds,
        STRONG,
        {
            "ad_data": from_r("modeldata", "ad_data", "Class"),
            "attrition": from_r("modeldata", "attrition", "Attrition"),
            "cells": from_r("modeldata", "cells", "class", "case"),
            "credit_data": from_r("modeldata", "credit_data", "Status"),
            "lending_club": from_r("modeldata", "lending_club", "Class"),
            "stackoverflow": from_r("modeldata", "stackoverflow", "Remote"),
            "Arrests": from_r("carData", "Arrests", "released"),
            "BEPS": from_r("carData", "BEPS", "vote"),
            "Wells": from_r("carData", "Wells", "switch"),
            "WVS": from_r("carData", "WVS", "poverty"),
        },
    ),
    "values": Suite(
        r_squared,
        three_folds,
        STRONG,
        {
            "ames": from_r("modeldata", "ames", "Sale_Price", log=True),
            "car_prices": from_r("modeldata", "car_prices", "Price"),
            "concrete": from_r("modeldata", "concrete", "compressive_strength"),
            "Sacramento": from_r("modeldata", "Sacramento", "price"),
            "SLID": from_r("carData", "SLID", "wages"),
            "txhousing": from_r("ggplot2", "txhousing", "median", "volume"),
        },
    ),
    "small-classes": Suite(
        accuracy,
        three_times_five_folds,
        SIMPLE,
        {
            "Glass": uci("Glass", "Type"),
            "Sonar": uci("Sonar", "Class"),
            "Ionosphere": uci("Ionosphere", "Class"),
            "Vehicle": uci("Vehicle", "Class"),
            "Vowel": uci("Vowel", "Class", "V1"),
            "PimaIndiansDiabetes2": uci("PimaIndiansDiabetes2", "diabetes"),
            "BreastCancer": uci("BreastCancer", "Class", "Id"),
            "HouseVotes84": uci("HouseVotes84", "Class"),
            "Soybean": uci("Soybean", "Class"),
            "Zoo": uci("Zoo", "type"),
            "DNA": uci("DNA", "Class"),
            "Satellite": uci("Satellite", "classes"),
            "wine": bundled(datasets.load_wine),
            "breast_cancer": bundled(datasets.load_breast_cancer),
            "digits": bundled(datasets.load_digits),
        },
    ),
    "small-values": Suite(
        r_squared,
        three_times_five_folds,
        SIMPLE,
        {
            "BostonHousing": uci("BostonHousing", "medv", "b"),
            "Ozone": uci("Ozone", "V4"),
            "Servo": uci("Servo", "Class"),
            "diabetes": bundled(datasets.load_diabetes),
            "friedman1": made(datasets.make_friedman1, 1000, noise=1),
        },
    ),
}


def make_model(tool, X, kind, n_jobs=1):
    """``kind`` is "Classifier" or "Regressor"."""
    if tool == "nearkin":
        return getattr(nearkin, f"AutoKNeighbors{kind}")(n_jobs=n_jobs)
    if tool == "LightGBM":
        import lightgbm

        return getattr(lightgbm, f"LGBM{kind}")(n_jobs=n_jobs, verbose=-1)
    if tool == "CatBoost":
        import catboost

        names = list(X.select_dtypes("category"))
        settings = {"thread_count": n_jobs, "verbose": 0, "allow_writing_files": False}
        model = getattr(catboost, f"CatBoost{kind}")(cat_features=names, **settings)
        # It takes no missing value in a category.
        as_codes = FunctionTransformer(lambda X: X.assign(**{c: X[c].cat.codes for c in names}))
        return make_pipeline(as_codes, model)
    if tool == "forest":
        model = getattr(ensemble, f"RandomForest{kind}")(200, random_state=0, n_jobs=n_jobs)
    else:
        model = getattr(neighbors, f"KNeighbors{kind}")()
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    front = make_column_transformer(
        (SimpleImputer(strategy="median"), make_column_selector(dtype_include="number")),
        remainder=one_hot,
    )
    return make_pipeline(front, model)


def measure(tool, suite, X, y):
    """The mean score and the mean time of a fit."""
    X, y = pd.DataFrame(X), np.asarray(y)
    kind, splitter = (
        ("Regressor", KFold) if suite.score is r_squared else ("Classifier", StratifiedKFold)
    )
    figures = []
    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.simplefilter("ignore", UserWarning)  # of rare classes and unusual rows
        for train, test in suite.splits(splitter, X, y):
            model, start = make_model(tool, X, kind), time.process_time()
            model.fit(X.iloc[train], y[train])
            seconds = time.process_time() - start
            figures.append([100 * suite.score(model, X.iloc[test], y[test]), seconds])
    return np.mean(figures, axis=0).tolist()


def run_suite(name, tools, baselines):
    suite = SUITES[name]
    tools = [tool for tool in suite.tools if tool in tools]
    print(f"\n| {name}: {suite.score.__name__} | {' | '.join(tools)} |\n|{'---|' * len(tools)}---|")
    scores, times = [], []
    for table, load in suite.tables.items():
        X, y = load()
        known = baselines.setdefault(name, {}).setdefault(table, {})
        for tool in tools:
            if tool == "nearkin" or tool not in known:
                known[tool] = measure(tool, suite, X, y)
        BASELINES.write_text(json.dumps(baselines, indent=1))
        scores.append([known[tool][0] for tool in tools])
        times.append([known[tool][1] for tool in tools])
        print_row(table, scores[-1])
    print_row("**mean**", np.mean(scores, axis=0), digits=2)
    print_row("median fit, s", np.median(times, axis=0), digits=2)


def print_row(name, figures, digits=1):
    print(f"| {name} | {' | '.join(f'{figure:.{digits}f}' for figure in figures)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of: {', '.join(SUITES)}")
    parser.add_argument("--tools", nargs="+", choices={*SIMPLE, *STRONG}, default=SIMPLE + STRONG)
    arguments = parser.parse_args()
    BASELINES.parent.mkdir(exist_ok=True)
    baselines = json.loads(BASELINES.read_text()) if BASELINES.exists() else {}
    for name in arguments.suites or SUITES:
        run_suite(name, arguments.tools, baselines)


if __name__ == "__main__":
    main()
