"""Child processes in a temporary folder, and what they cost."""

import asyncio
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PATIENCE = 120  # seconds


class Failure(Exception):
    """The benchmark cannot go on."""


def run_to_the_end(benchmark: Coroutine[Any, Any, None]) -> None:
    """However it ends, short of SIGKILL, its processes end with it."""
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        asyncio.run(benchmark)
    except Failure as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit("interrupted")


def unused_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        return int(placeholder.getsockname()[1])


def find_program(name: str) -> str:
    search = os.pathsep.join([os.environ.get("KUBE_BIN", ""), os.environ["PATH"]])
    if found := shutil.which(name, path=search):
        return found
    raise Failure(f"{name} is neither in KUBE_BIN nor on PATH")


@dataclass(frozen=True)
class Group:
    """Processes whose costs are added up."""

    pids: tuple[int, ...] = ()

    def __add__(self, other: "Group") -> "Group":
        return Group(self.pids + other.pids)

    def cpu_seconds(self) -> float:
        # The clock that clock_getcpuclockid(3) gives. /proc counts only in hundredths of a second.
        return sum(time.clock_gettime(~pid << 3 | 2) for pid in self.pids)

    def mebibytes(self, measure: str) -> float:
        """Sums a line of /proc/PID/smaps_rollup, such as Rss, Pss or Anonymous."""
        return self._sum("smaps_rollup", measure) / 1024

    def peak_mebibytes(self) -> float:
        return self._sum("status", "VmHWM") / 1024

    def bytes_to_disk(self) -> int:
        return self._sum("io", "write_bytes")

    def _sum(self, file: str, line: str) -> int:
        text = "".join(Path(f"/proc/{pid}/{file}").read_text() for pid in self.pids)
        return sum(map(int, re.findall(rf"\n{line}:\s*(\d+)", text)))


class Workspace(AsyncExitStack):
    """A temporary folder, and the processes and tasks that end with it."""

    def __init__(self, parent: Path) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(dir=parent))).resolve()
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._tasks: list[asyncio.Task[None]] = []

    async def __aexit__(self, *outcome: Any) -> None:  # type: ignore[override]  # it swallows no exception
        await super().__aexit__(*outcome)

    def spawn(self, name: str, *argv: object, **environment: str) -> Group:
        with (self.folder / f"{name}.log").open("ab") as log:
            process = subprocess.Popen(
                [str(word) for word in argv], stdout=log, stderr=log, env=os.environ | environment
            )
        self._processes[name] = process
        self.callback(process.wait)
        self.callback(process.kill)
        return Group((process.pid,))

    def run_beside(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks.append(task := asyncio.create_task(work))
        self.push_async_callback(lambda: asyncio.wait([task]))
        self.callback(task.cancel)
        return task

    def check(self) -> None:
        """Fails if a process has ended, or a task has failed."""
        for name, process in self._processes.items():
            if process.poll() is not None:
                raise Failure(f"{self._log_tail(name)}\n{name} ended with {process.returncode}")
        for task in self._tasks:
            if task.done() and not task.cancelled():
                task.result()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
        self.check()

    async def comes_true(self, holds: Callable[[], Awaitable[bool] | bool], patience: float) -> bool:
        began = time.monotonic()
        while (waited := time.monotonic() - began) < patience:
            with suppress(OSError, EOFError):  # a server that is still starting
                answer = holds()
                if answer if isinstance(answer, bool) else await answer:
                    return True
            await self.sleep(0.001 + waited / 50)  # precise to 2%, without keeping a slow starter busy
        return False

    async def wait_for(self, what: str, holds: Callable[[], Awaitable[bool] | bool]) -> None:
        if not await self.comes_true(holds, PATIENCE):
            newest = next(reversed(self._processes))
            raise Failure(f"{self._log_tail(newest)}\ngave up waiting for {what}")

    def _log_tail(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text(errors="replace")[-2000:]
