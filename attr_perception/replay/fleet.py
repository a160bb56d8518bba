"""Many inputs, each replayed alone in a process of its own: here, or on a Ray cluster."""

import logging
import multiprocessing
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2

from attr_perception.errors import MALFORMED, InputError, reason
from attr_perception.files import read_json
from attr_perception.pipeline.settings import Settings
from attr_perception.replay.fleet_report import FILES, Drive, drive_of, require_writable, write_fleet_report
from attr_perception.replay.replaying import Replay
from attr_perception.replay.results import REPORT
from attr_perception.schema import parse

Task = Callable[[], Drive]
Finished = Iterator[tuple[str, Drive | BaseException]]


def replay_fleet(
    replay: Replay, paths: Sequence[Path], out: Path, overwrite: bool, jobs: int | None, ray: str | None
) -> dict[str, Any]:
    """Unless it may `overwrite`, it keeps the drives that an earlier run with the same settings finished."""
    replay, named = replace(replay, is_one_of_many=True), names_of(paths)
    require_writable(out)
    drives = {} if overwrite else _finished(replay, named, out)
    if drives:
        print(f"{len(drives)} of {len(named)} drives are done already")
    tasks: dict[str, Task] = {
        name: partial(_replay_one, replay, name, path.absolute(), (out / name).absolute(), overwrite, Path.cwd())
        for name, path in named.items()
        if name not in drives
    }
    threads = parse(Settings, replay.pipeline).threads
    for name, drive in _on_ray(tasks, ray, jobs, threads) if ray else _in_processes(tasks, jobs or 1):
        drives[name] = drive if isinstance(drive, dict) else drive_of(name, None, f"its process ended: {drive}")
        print(f"[{len(drives)}/{len(named)}] {name}: {drives[name]['error'] or drives[name]['outcome']}", flush=True)
    return write_fleet_report(out, [drives[name] for name in named], replay.limits)


def names_of(paths: Sequence[Path]) -> dict[str, Path]:
    """Each by its own name, with as many of its folders' before it as tell it from the others."""
    # Not resolved: a link's name is the one that the user knows.
    parts = [Path(os.path.abspath(path)).parts[1:] or ("root",) for path in paths]  # noqa: PTH100
    if len(set(parts)) < len(parts):
        raise InputError(f"{Path('/', *Counter(parts).most_common(1)[0][0])} is given twice")
    names = [Path(own[-1]).stem if path.is_file() else own[-1] for path, own in zip(paths, parts, strict=True)]
    for depth in range(1, max(map(len, parts)) + 1):
        counts = Counter(name.casefold() for name in [*names, *FILES])
        names = [
            "_".join(own[-depth:]) if counts[name.casefold()] > 1 else name
            for name, own in zip(names, parts, strict=True)
        ]
    if len(set(map(str.casefold, names))) < len(names):
        raise InputError("two inputs would share a folder in --out; rename one")
    return dict(zip(names, paths, strict=True))


def _finished(replay: Replay, named: dict[str, Path], out: Path) -> dict[str, Drive]:
    replay.fingerprint(out)  # a model that cannot be loaded is no drive's fault
    drives = {}
    for name, path in named.items():
        if (out / name / REPORT).exists():
            with suppress(*MALFORMED):
                if (report := read_json(out / name / REPORT))["fingerprint"] == replay.fingerprint(path):
                    drives[name] = drive_of(name, report)
                    continue
            raise InputError(
                f"{out / name} is from another input or other settings; pass --overwrite, or choose another --out"
            )
    return drives


def _replay_one(replay: Replay, name: str, path: Path, out: Path, overwrite: bool, cwd: Path) -> Drive:
    # The other cores are the other drives'.
    cv2.setNumThreads(0)
    try:
        os.chdir(cwd)
        return drive_of(name, replay.run(path, out, overwrite))
    except (InputError, OSError) as error:
        return drive_of(name, None, reason(error))
    except Exception as error:  # one bad bag costs that bag
        return drive_of(name, None, f"failed unexpectedly: {error!r}")


def _in_processes(tasks: dict[str, Task], jobs: int) -> Finished:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    os.environ["TQDM_DISABLE"] = "1"

    def alone(task: Task) -> Drive:
        """A pool whose process is killed loses all of its tasks."""
        with ProcessPoolExecutor(1, context) as pool:
            return pool.submit(task).result()

    waiters = ThreadPoolExecutor(jobs)
    try:
        futures = {waiters.submit(alone, task): name for name, task in tasks.items()}
        yield from ((futures[future], future.exception() or future.result()) for future in as_completed(futures))
    finally:
        waiters.shutdown(wait=False, cancel_futures=True)


def _on_ray(tasks: dict[str, Task], address: str, jobs: int | None, threads: int) -> Finished:
    if address == "local":
        raise InputError("--ray takes the address of a running cluster; on this machine alone, use --jobs")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"--ray {address}: cannot be reached: {error}") from error
    remote, waiting = ray.remote(num_cpus=threads, max_calls=1, max_retries=0)(_call), list(tasks)
    running: dict[Any, str] = {}
    try:
        while waiting or running:
            while waiting and len(running) < (jobs or len(tasks)):
                name = waiting.pop(0)
                running[remote.remote(tasks[name])] = name
            (done,), _ = ray.wait(list(running))
            try:
                yield running[done], ray.get(done)
            except ray.exceptions.RayError as error:
                yield running[done], error
            del running[done]
    finally:
        ray.shutdown()


def _call(task: Task) -> Drive:
    return task()
