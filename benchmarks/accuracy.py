"""The automatic models beside default kNN and a random forest: ``python -m benchmarks.accuracy``.

Each figure is accuracy, or R² for regression, in %: the mean over three shuffled 5-fold splits, or
one for a large table. The automatic model gets the table as it is. The others get medians for
missing numbers and one-hot categories; their results are kept in ``build/accuracy.json``.
"""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
from sklearn import datasets, ensemble, neighbors
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import nearkin
from benchmarks.datasets import mlbench

BASELINES = Path("build/accuracy.json")
SEEDS = (0, 1, 2)
LARGE = 10_000
TOOLS = ("default kNN", "nearkin", "forest")


def uci(name, target, *left_out):
    def load():
        frame = mlbench(name).dropna(subset=target)
        return frame.drop(columns=[target, *left_out]), frame[target].to_numpy()

    return load


def bundled(load):
    return lambda: load(return_X_y=True, as_frame=True)


def made(make, n_rows, **settings):
    return lambda: make(n_rows, random_state=0, **settings)


SUITES = {
    "classification": {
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
    "regression": {
        "BostonHousing": uci("BostonHousing", "medv", "b"),
        "Ozone": uci("Ozone", "V4"),
        "Servo": uci("Servo", "Class"),
        "diabetes": bundled(datasets.load_diabetes),
        "friedman1": made(datasets.make_friedman1, 1000, noise=1),
    },
    "more": {
        "iris": bundled(datasets.load_iris),
        "LetterRecognition": uci("LetterRecognition", "lettr"),
        "Shuttle": uci("Shuttle", "Class"),
        "PimaIndiansDiabetes": uci("PimaIndiansDiabetes", "diabetes"),
    },
}


def make_model(tool, X, regressing):
    kind = "Regressor" if regressing else "Classifier"
    if tool == "nearkin":
        return getattr(nearkin, f"AutoKNeighbors{kind}")()
    if tool == "forest":
        model = getattr(ensemble, f"RandomForest{kind}")(200, random_state=0, n_jobs=-1)
    else:
        model = getattr(neighbors, f"KNeighbors{kind}")()
    if isinstance(X, np.ndarray):
        return model
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    front = make_column_transformer(
        (SimpleImputer(strategy="median"), make_column_selector(dtype_include="number")),
        remainder=one_hot,
    )
    return make_pipeline(front, model)


def measure(tool, X, y, regressing):
    model, splitter = make_model(tool, X, regressing), KFold if regressing else StratifiedKFold
    seeds = SEEDS[:1] if len(y) >= LARGE else SEEDS
    splits = [splitter(5, shuffle=True, random_state=seed) for seed in seeds]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|No prediction can be made")
        scores = [cross_val_score(model, X, y, cv=cv, error_score="raise") for cv in splits]
    return 100 * float(np.mean(scores))


def run_suite(suite, baselines):
    print(f"\n| {suite} | {' | '.join(TOOLS)} |\n|---|---|---|---|")
    rows = []
    for name, load in SUITES[suite].items():
        X, y = load()
        known = baselines.setdefault(name, {})
        for tool in TOOLS:
            if tool == "nearkin" or tool not in known:
                known[tool] = measure(tool, X, y, suite == "regression")
        BASELINES.write_text(json.dumps(baselines, indent=1))
        rows.append([known[tool] for tool in TOOLS])
        print_row(name, rows[-1])
    print_row("**mean**", np.mean(rows, axis=0), digits=2)


def print_row(name, figures, digits=1):
    print(f"| {name} | {' | '.join(f'{figure:.{digits}f}' for figure in figures)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of: {', '.join(SUITES)}")
    suites = parser.parse_args().suites or SUITES
    BASELINES.parent.mkdir(exist_ok=True)
    baselines = json.loads(BASELINES.read_text()) if BASELINES.exists() else {}
    for suite in suites:
        run_suite(suite, baselines)


if __name__ == "__main__":
    main()
