"""Varied jobs beside the quickest peer at each: ``python -m benchmarks.broad [JOB ...]``."""

import argparse
import compileall
import os
import time
from contextlib import chdir
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np

import nearkin
from benchmarks import broad_jobs
from benchmarks.broad_auto import AUTO_JOBS
from benchmarks.harness import as_time, best_of
from benchmarks.search import blas_for

JOBS = broad_jobs.JOBS | AUTO_JOBS
#: Long enough for the last tool's idle threads to stop spinning.
_REST = 0.2


def measure(work):
    """The best time of 3 to 30 runs, the more the shorter they are, and the answer."""
    time.sleep(_REST)
    first, _ = best_of(1, work)  # which may compile kernels
    best, answer = best_of(int(np.clip(0.7 / first, 2, 29)), work)
    return min(first, best), answer


def compare(job):
    """nearkin's seconds, and the quickest peer's seconds and name."""
    with TemporaryDirectory() as folder, chdir(folder):
        data = job.make(np.random.default_rng(0))
        seconds, ours = measure(partial(job.ours, *data))
        peers = []
        for name, peer in job.peers.items():
            theirs, expected = measure(partial(peer, *data))
            limits = {"rtol": job.tolerance, "atol": job.tolerance / 100}
            np.testing.assert_allclose(ours, expected, **limits, err_msg=f"{job.title}: {name}")
            peers.append((theirs, name))
    return seconds, *min(peers)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    names = parser.parse_args().jobs or JOBS
    os.environ.update(blas_for("FAISS"))  # which the jobs import later
    compileall.compile_dir(nearkin.__path__[0], quiet=1)  # as pip did for the peers
    print("| Job | nearkin | Fastest peer | Times faster |\n|---|---|---|---|")
    for name in names:
        ours, theirs, peer = compare(JOBS[name])
        cells = (
            JOBS[name].title,
            as_time(ours),
            f"{peer} {as_time(theirs)}",
            f"{theirs / ours:.{1 + (theirs < ours)}f}",
        )
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
