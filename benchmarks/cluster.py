"""A Dask cluster against one process on the same cores: ``python -m benchmarks.cluster``.

The training set is a folder of Parquet files, by default larger than a worker's memory limit. Both
sides read it, fit a classifier and predict; the probabilities must be equal bit for bit. Starting
the processes and loading compiled code are not timed.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import nearkin.dask
from benchmarks.harness import best_of, in_own_process, reset_peak, resident_megabytes

WARM_UP_ROWS = 50_000


def make_table(n_rows, n_columns, seed):
    values = np.random.default_rng(seed).standard_normal((n_rows, n_columns), np.float32)
    table = pd.DataFrame(values, columns=[f"x{i}" for i in range(n_columns)])
    return table.assign(label=(values[:, :3] > 0) @ 2 ** np.arange(min(n_columns, 3)))


def write_data(folder, arguments):
    (folder / "training").mkdir()
    for i in range(arguments.files):
        table = make_table(arguments.rows // arguments.files, arguments.columns, [0, i])
        table.to_parquet(folder / "training" / f"{i:05}.parquet", use_dictionary=False)
    queries = make_table(arguments.queries, arguments.columns, [1]).drop(columns="label")
    queries.to_parquet(folder / "queries.parquet")


def warm_up(n_columns):
    table = make_table(WARM_UP_ROWS, n_columns, [2])
    X, y = table.drop(columns="label"), table["label"]
    model = nearkin.dask.KNeighborsClassifier()
    with dask.config.set(scheduler="synchronous"):
        model.fit(X, y).predict_proba(X[:2_000]).compute()


def fit_and_predict(read, classifier, folder, between=lambda: None):
    """The seconds of each step, the fitted model and its probabilities."""

    def fit():
        table = read(folder / "training")
        return classifier().fit(table.drop(columns="label"), table["label"])

    queries = pd.read_parquet(folder / "queries.parquet")
    fitting, model = best_of(1, fit)
    between()
    predicting, answer = best_of(1, lambda: np.asarray(model.predict_proba(queries)))
    return {"fit": fitting, "predict": predicting}, model, answer


def total(result):
    return result["fit"] + result["predict"]


def in_one_process(folder, arguments):
    warm_up(arguments.columns)
    results = []
    for _ in range(arguments.runs):
        reset_peak()
        seconds, model, answer = fit_and_predict(
            pd.read_parquet, nearkin.KNeighborsClassifier, folder
        )
        results.append(seconds | {"peaks": [resident_megabytes(peak=True)]})
        del model
    np.save(folder / "expected.npy", answer)
    return min(results, key=total)


def count_bytes(dask_worker):
    """What a worker has sent to others, and what it has spilled to disk."""
    spilled = dask_worker.data.cumulative_metrics.get(("disk-write", "bytes"), 0)
    return dask_worker.transfer_outgoing_bytes_total, spilled


def count_tasks(dask_scheduler):
    return dask_scheduler.n_tasks


def on_cluster(client, folder):
    def counters():
        sent, spilled = np.sum(list(client.run(count_bytes).values()), axis=0)
        return np.array([sent, spilled, client.run_on_scheduler(count_tasks), time.process_time()])

    workers, counts = set(client.nthreads()), [counters()]
    client.run(reset_peak)
    seconds, model, answer = fit_and_predict(
        dd.read_parquet,
        nearkin.dask.KNeighborsClassifier,
        folder,
        lambda: counts.append(counters()),
    )
    if set(client.nthreads()) != workers:
        raise SystemExit("a worker was restarted: give it more memory, or add workers")
    if not np.array_equal(answer, np.load(folder / "expected.npy")):
        raise SystemExit("the cluster's answers differ from those of one process")
    steps = np.diff([*counts, counters()], axis=0).T
    used = dict(zip(("sent", "spilled", "tasks", "steering"), steps, strict=True))
    peaks = sorted(client.run(resident_megabytes, peak=True).values())
    return seconds | used | {"peaks": peaks, "shards": model.n_shards_}


def on_new_cluster(folder, arguments):
    with (
        LocalCluster(
            n_workers=arguments.workers,
            threads_per_worker=1,
            memory_limit=arguments.limit * 10**6,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        client.run(warm_up, arguments.columns)
        idle = max(client.run(resident_megabytes).values())
        return on_cluster(client, folder) | {"idle": idle}


def report(arguments, megabytes, single, cluster):
    print(
        f"{arguments.rows:,} x {arguments.columns} float32, {megabytes:,.0f} MB of Parquet in "
        f"{cluster['shards']} partitions; {arguments.queries:,} queries; k=5"
    )
    print("| | Read and fit, s | Predict, s | Total, s | Peak MB |\n|---|---|---|---|---|")
    workers = f"{arguments.workers} workers of at most {arguments.limit:,} MB"
    for name, result in (("One process", single), (workers, cluster)):
        seconds = " | ".join(f"{s:.1f}" for s in (result["fit"], result["predict"], total(result)))
        print(f"| {name} | {seconds} | {'; '.join(f'{peak:,.0f}' for peak in result['peaks'])} |")
    sent = cluster["sent"] / 1e6
    spilled, steering, tasks = (sum(cluster[key]) for key in ("spilled", "steering", "tasks"))
    print(
        f"Time against one process: {total(cluster) / total(single):.2f}; "
        f"predict alone: {cluster['predict'] / single['predict']:.2f}\n"
        f"MB between workers: {sent[0]:.1f} to fit, {sent[1]:.1f} to predict\n"
        f"MB spilled: {spilled / 1e6:.0f}; in an idle worker: {cluster['idle']:.0f}\n"
        f"Client and scheduler: {steering:.2f} s of CPU, {tasks:.0f} tasks"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=8_000_000)
    parser.add_argument("--columns", type=int, default=64)
    parser.add_argument("--files", type=int, default=32)
    parser.add_argument("--queries", type=int, default=5_000)
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--limit", type=int, default=2_000, help="each worker's memory, in MB")
    parser.add_argument("--runs", type=int, default=3, help="the best one counts")
    parser.add_argument("--child", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        print(json.dumps(in_one_process(arguments.child, arguments)))
        return
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_data(folder, arguments)
        megabytes = sum(file.stat().st_size for file in (folder / "training").iterdir()) / 1e6
        options = "--child", folder, "--columns", arguments.columns, "--runs", arguments.runs
        single = in_own_process("benchmarks.cluster", *options)
        warm_up(arguments.columns)
        cluster = min((on_new_cluster(folder, arguments) for _ in range(arguments.runs)), key=total)
    report(arguments, megabytes, single, cluster)


if __name__ == "__main__":
    main()
