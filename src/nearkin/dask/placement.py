"""Keeping each shard on its worker.

Left alone, Dask's scheduler copies a task's inputs to whichever worker is less busy, and in time
every worker would fetch every shard. Annotations cannot prevent that: they are lost when an array's
graph is optimised, and they name workers that may be gone by the time it runs.
"""

from typing import Any

from distributed import Scheduler, SchedulerPlugin, get_client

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


def keep_shards_in_place() -> None:
    try:
        client = get_client()
    except ValueError:  # no cluster: Dask's threads share one memory
        return
    client.register_plugin(KeepShardsInPlace())
