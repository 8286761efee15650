"""Dealing the shards evenly to the workers, and keeping them there.

Left alone, Dask's scheduler copies a task's inputs to whichever worker is less busy, and in time
every worker would fetch every shard. Annotations cannot prevent that: they are lost when an array's
graph is optimised, and they name workers that may be gone by the time it runs.
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import dask
from dask.delayed import Delayed
from dask.task_spec import TaskRef
from distributed import Scheduler, SchedulerPlugin, futures_of, get_client

from nearkin.dask.graph import PREFIX

SHARD = "shard"


class KeepShardsInPlace(SchedulerPlugin):
    """Runs every task that takes a shard where that shard is. Other tasks are left alone."""

    name = f"{PREFIX}keep-shards-in-place"
    idempotent = True

    async def start(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler

    def transition(self, key: Any, start: str, finish: str, *args: Any, **kwargs: Any) -> None:
        task = self._scheduler.tasks.get(key)
        if task is None:
            return
        if finish == "memory" and _is_shard(task):  # built, or built again after a loss
            for user in task.dependents:
                if user.state == "waiting":
                    _send_to(task, user)
        elif finish in ("waiting", "processing"):
            if _is_shard(task):
                task.loose_restrictions = finish == "waiting"
            for shard in filter(_is_shard, task.dependencies):
                if finish == "waiting":
                    _send_to(shard, task)
                else:
                    task.loose_restrictions = False  # or an idle worker would steal it


def _is_shard(task: Any) -> bool:
    return task.prefix.name == PREFIX + SHARD


def _send_to(shard: Any, task: Any) -> None:
    # Loosely, so that the task is not left waiting for a worker that retires meanwhile.
    task.worker_restrictions = {worker.address for worker in shard.who_has or ()} or None
    task.loose_restrictions = True


def placing_shards(
    shards: Sequence[TaskRef], parts: Sequence[Delayed], lengths: Sequence[int]
) -> AbstractContextManager:
    """A context in which to submit the shards, each of which is made of one part."""
    try:
        client = get_client()
    except ValueError:  # no cluster: Dask's threads share one memory
        return nullcontext()
    if not (futures := futures_of(list(parts))) or not (threads := client.nthreads()):
        return nullcontext()
    client.register_plugin(KeepShardsInPlace())
    holders = client.who_has(futures)
    homes = deal([next(iter(holders.get(part.key, ())), "") for part in parts], lengths, threads)
    chosen = {shard.key: [home] for shard, home in zip(shards, homes, strict=True)}
    return dask.annotate(workers=lambda key: chosen.get(key, []), allow_other_workers=True)


def deal(homes: Sequence[str], lengths: Sequence[int], threads: Mapping[str, int]) -> list[str]:
    """Even out the rows per thread by moving few parts from the workers that read them.

    Whichever worker happened to be quick has read the most, and every search would wait for it.
    """
    dealt, rows = list(homes), dict.fromkeys(threads, 0)
    for home, length in zip(homes, lengths, strict=True):
        if home in rows:
            rows[home] += length
    for part in sorted(range(len(homes)), key=lambda part: -lengths[part]):
        home, length = homes[part], lengths[part]
        if home in rows:
            rows[home] -= length
        loads = {
            worker: ((rows[worker] + length) / threads[worker], worker != home) for worker in rows
        }
        dealt[part] = min(loads, key=loads.__getitem__)
        rows[dealt[part]] += length
    return dealt
