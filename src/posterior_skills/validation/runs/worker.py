"""A child process for checks whose cost an untrusted file decides. It is killed at the time limit.

One process serves task after task, and is replaced only once it has been killed. It is a fork where that is
safe, since a fork starts with everything imported. Otherwise it is a new interpreter, which is slow to start
and so is kept for later calls.
"""

import atexit
import contextvars
import gc
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import IO, NamedTuple, Self, TypeAlias

from posterior_skills.bundle import PACKAGE
from posterior_skills.contract.checks import skipped
from posterior_skills.contract.findings import Finding, guarded
from posterior_skills.io.files import add_to_record, confined, recording

# It must pickle: a function of a module, or a `functools.partial` of one.
Task: TypeAlias = Callable[[], Iterable[Finding]]

_OUT_OF_TIME = "It did not finish within the work limit; raise --time-limit."
_DIED = "The process that ran it ended early, perhaps for lack of memory."
_ORPHAN_SECONDS = 5.0  # A child whose parent has died ends itself this long after the limit.
_THREAD_EXIT_SECONDS = 0.02  # Enough for a thread that has just hashed a file to end.
_INTERPRETER_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as w; w.serve_stdin()"


class _Job(NamedTuple):
    """A message to the child. It answers with each finding, and then with `_Finished`."""

    task: Task
    name: str
    level: str
    seconds: float


class _Finished(NamedTuple):
    """The end of a job, with the hash of each file that it read, and the modules that it imported."""

    files_read: dict[Path, str]
    imported: list[str]


class _Child(NamedTuple):
    """The parent's handles on a child process."""

    jobs: IO[bytes]
    answers: IO[bytes]
    kill: Callable[[], object]
    wait: Callable[[], object]
    forked: bool

    def stop(self) -> None:
        """Kill the process, and release all that belongs to it."""
        for step in (self.kill, self.wait, self.jobs.close, self.answers.close):
            with suppress(OSError):  # It may have gone already.
                step()


_idle_interpreters: list[_Child] = []
# What forks imported is lost with them. A program that validates again imports it once, before it forks.
_imported_by_forks: list[str] = []


class Worker:
    """Runs tasks in a child process, which starts with the first task. Use it in a ``with`` block."""

    def __init__(self) -> None:
        self._child: _Child | None = None
        self._imported: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._child is None:
            return
        if self._child.forked:
            self._child.stop()
            _imported_by_forks.extend(self._imported)
        else:
            _idle_interpreters.append(self._child)
        self._child = None

    def run(self, task: Task, name: str, level: str, seconds: float) -> list[Finding]:
        """The findings of a task, which may read only the folders that it confines itself to.

        If it raises, they end with a failed check of this name and level. If it takes over `seconds`, or its
        process dies, they end with a skipped one.
        """
        if seconds <= 0:
            return [skipped(name, _OUT_OF_TIME, level)]
        try:
            child = self._child or _start_child()
        except OSError as error:
            return [skipped(name, f"No process could be started for it: {error.strerror or error}.", level)]
        self._child = None  # It is kept only if it finishes the job.
        findings: list[Finding] = []
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            with suppress(OSError):
                child.kill()

        timer, finished = threading.Timer(seconds, expire), None
        timer.start()
        try:
            finished = _exchange(child, _Job(task, name, level, seconds), findings)
        finally:
            timer.cancel()
            timer.join()
            if finished is None or expired.is_set():
                child.stop()
            else:
                self._child = child
        if finished is None:
            findings.append(skipped(name, _OUT_OF_TIME if expired.is_set() else _DIED, level))
        else:
            add_to_record(finished.files_read)
            self._imported += finished.imported
        return findings


def _exchange(child: _Child, job: _Job, findings: list[Finding]) -> _Finished | None:
    """Send a job, and add its findings to the list as they come. None means that the child has died."""
    try:
        _send(job, child.jobs)
        while not isinstance(answer := pickle.load(child.answers), _Finished):
            findings.append(answer)
    except (EOFError, OSError, pickle.UnpicklingError):
        return None
    return answer


def _send(message: object, stream: IO[bytes]) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def _start_child() -> _Child:
    if _fork_is_safe():
        return _fork()
    try:
        return _idle_interpreters.pop()
    except IndexError:
        return _start_interpreter()


def _fork_is_safe() -> bool:
    """A fork inherits the locks that other threads hold, and macOS's own libraries do not survive one."""
    if sys.platform != "linux" or threading.current_thread() is not threading.main_thread():
        return False
    for thread in threading.enumerate():
        if thread is not threading.current_thread():
            with suppress(RuntimeError, AssertionError):  # One that Python did not start cannot be joined.
                thread.join(_THREAD_EXIT_SECONDS)
            if thread in threading.enumerate():
                return False
    return True


def _fork() -> _Child:
    for module in _imported_by_forks:
        with suppress(Exception):  # Not every entry of sys.modules can be imported by its name.
            import_module(module)
    _imported_by_forks.clear()
    (read_jobs, write_jobs), (read_answers, write_answers) = os.pipe(), os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            gc.freeze()  # The parent's objects are not this process's to finalise.
            os.close(write_jobs)
            os.close(read_answers)
            _serve(os.fdopen(read_jobs, "rb"), os.fdopen(write_answers, "wb"))
        finally:
            os._exit(0)  # Never return into the caller's code, or flush its buffers a second time.
    os.close(read_jobs)
    os.close(write_answers)
    return _Child(
        os.fdopen(write_jobs, "wb"),
        os.fdopen(read_answers, "rb"),
        kill=lambda: os.kill(pid, signal.SIGKILL),
        wait=lambda: os.waitpid(pid, 0),
        forked=True,
    )


def _start_interpreter() -> _Child:
    """`multiprocessing` is not used, since it would import the caller's main script again."""
    import subprocess

    # Without the working directory, which may be the very folder that is being checked.
    search_path = [os.path.realpath(entry) for entry in sys.path if entry]
    command = [sys.executable, "-P", "-c", _INTERPRETER_PROGRAM, *search_path, str(PACKAGE.parent)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdin is not None
    assert process.stdout is not None
    return _Child(process.stdin, process.stdout, process.kill, process.wait, forked=False)


@atexit.register
def _stop_idle_interpreters() -> None:
    while _idle_interpreters:
        _idle_interpreters.pop().stop()


if hasattr(os, "register_at_fork"):  # Two processes must not share one child.
    os.register_at_fork(after_in_child=_idle_interpreters.clear)


def serve_stdin() -> None:
    """The main function of a new interpreter. Whatever a task prints goes to standard error."""
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(2, sys.stdout.fileno())
    _serve(sys.stdin.buffer, answers)


def _serve(jobs: IO[bytes], answers: IO[bytes]) -> None:
    """Do jobs until the parent closes the pipe."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then kills this process.
    with suppress(EOFError, BrokenPipeError):
        while True:
            # An empty context drops the confinement and the record of reads that a fork inherits.
            contextvars.Context().run(_do_job, pickle.load(jobs), answers)


def _do_job(job: _Job, answers: IO[bytes]) -> None:
    def findings() -> Iterable[Finding]:
        yield from job.task()

    known_modules = set(sys.modules)
    _end_process_after(job.seconds + _ORPHAN_SECONDS)
    with confined([]), recording() as files_read:
        for finding in guarded(job.name, findings(), job.level):
            _send(finding, answers)
    _end_process_after(0)
    imported = [name for name in list(sys.modules) if name not in known_modules]
    _send(_Finished(files_read, imported), answers)


def _end_process_after(seconds: float) -> None:
    """Have the system end this process, where it can. Zero cancels that."""
    if hasattr(signal, "setitimer"):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, seconds)
