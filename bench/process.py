"""The driver's end of a worker: one JSON request a line, one reply a line."""

import json
import os
import signal
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from typing import Any, Self

from bench.contestants import Contestant


class WorkerError(Exception):
    """A worker died; it has said why on the standard error stream."""


class Worker:
    """A contestant's process, started on demand with an empty Weft cache unless given one.

    It is frozen between requests, because thread pools spin for a while after their last task
    and would take cores from the next contestant.
    """

    def __init__(self, contestant: Contestant, cache: str | None = None) -> None:
        self.contestant = contestant
        self.cache = cache or ""
        self._owns_cache = cache is None
        self._process: subprocess.Popen[bytes] | None = None
        self._resources = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        assert self._process
        return self._process.pid

    def ask(self, **request: object) -> Any:
        self.send(request)
        return self.receive()

    def send(self, request: dict[str, object]) -> None:
        process = self._process = self._process or self._start()
        assert process.stdin
        self.send_signal(signal.SIGCONT)
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps(request).encode() + b"\n")

    def receive(self) -> Any:
        assert self._process and self._process.stdout
        reply = self._process.stdout.readline()
        if not reply:
            status = self._process.wait()
            self.stop()
            raise WorkerError(f"exited with status {status}")
        self.send_signal(signal.SIGSTOP)
        return json.loads(reply)

    def send_signal(self, number: int) -> None:
        if process := self._process:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, number)

    def stop(self) -> None:
        self.send_signal(signal.SIGKILL)
        self._process = None
        self._resources.close()

    def _start(self) -> subprocess.Popen[bytes]:
        if self._owns_cache:
            folder = tempfile.TemporaryDirectory(prefix="weft-cache-")
            self.cache = self._resources.enter_context(folder)
        process = subprocess.Popen(
            self.contestant.command(),
            env={**self.contestant.environment, "WEFT_CACHE_DIR": self.cache},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            # The kernel hangs up a frozen group whose parent has died, so none is left behind.
            process_group=0,
        )
        return self._resources.enter_context(process)
