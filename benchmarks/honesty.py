"""Whether the honest score holds on truly new rows: ``python -m benchmarks.honesty``.

For each kind of table and each seed, `honest_score` makes its claim. The model is then fitted to
the whole table and scored on new rows. A warning is a note on a dependence between rows or on a
leak, or a column that is left out as a serial number.
"""

import argparse

import numpy as np
from joblib import Parallel, delayed

from benchmarks.honest_tables import KINDS
from nearkin import AutoKNeighborsClassifier, AutoKNeighborsRegressor
from nearkin.auto import evaluate, honest_score

#: What a note on each kind of dependence says.
SIGNS = {
    "copies": "copies",
    "drift": "drifts",
    "order": "Adjacent rows",
    "subjects": "Rows of one",
    "interpolated": "SMOTE",
    "serial": "serial number",
    "leak": "the target away",
}


def warnings_of(model):
    notes = " ".join([*model.notes_, *(column.reason for column in model.columns_)])
    return {name for name, words in SIGNS.items() if words in notes}


def measure(kind, seed):
    """The claim, the score on new rows, whether it is covered, a missed and a false warning."""
    X, y, new_X, new_y = kind.make(np.random.default_rng(seed))
    make = AutoKNeighborsRegressor if y.dtype.kind == "f" else AutoKNeighborsClassifier
    model = make(n_jobs=1)
    claim = honest_score(model, X, y, kind.groups)
    actual = evaluate(model.fit(X, y, kind.groups), new_X, new_y).value
    (low, high), given = claim.interval, warnings_of(model)
    is_missed = kind.trap is not None and kind.trap not in given
    return claim.name, (
        claim.value,
        actual,
        low <= actual <= high,
        is_missed,
        any(given - {kind.trap}),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the kinds whose names have one of these")
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=2000)
    args = parser.parse_args()
    print(
        "| Table | Score | Claimed | On new rows | Covered | Missed | False |\n" + "|---" * 7 + "|"
    )
    for title, kind in KINDS.items():
        if args.words and not any(word in title for word in args.words):
            continue
        seeds = range(args.first_seed, args.first_seed + args.seeds)
        results = Parallel(-1)(delayed(measure)(kind, seed) for seed in seeds)
        names, figures = zip(*results, strict=True)
        claimed, actual, covered, missed, false = np.mean(figures, axis=0)
        style = ".1%" if names[0] == "accuracy" else ".2f"
        print(
            f"| {title} | {names[0]} | {claimed:{style}} | {actual:{style}} | {covered:.0%} | "
            f"{f'{missed:.0%}' if kind.trap else ''} | {false:.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
