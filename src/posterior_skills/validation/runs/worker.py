"""A child process for checks whose cost an untrusted file decides. It is killed at the time limit.

One process serves task after task, also of later calls, and is replaced only once it has ended. It is a fork
where that is safe, since a fork starts with everything imported. Otherwise it is a new interpreter.
"""

import atexit
import contextvars
import gc
import os
import pickle
import signal
import stat
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple, TypeAlias

from posterior_skills.bundle import PACKAGE
from posterior_skills.contract.checks import skipped
from posterior_skills.contract.findings import Finding, guarded
from posterior_skills.io.files import add_to_record, confined, recording

# It must pickle: a function of a module, or a `functools.partial` of one.
Task: TypeAlias = Callable[[], Iterable[Finding]]

_OUT_OF_TIME = "It did not finish within the work limit; raise --time-limit."
_DIED = "The process that ran it ended early, perhaps for lack of memory."
_ORPHAN_SECONDS = 5.0  # A child whose parent has died ends itself this long after the limit.
# A fork keeps the parent's memory from being freed, so it waits only this long for another job.
_FORK_IDLE_SECONDS = 10.0
_THREAD_EXIT_SECONDS = 0.02  # Enough for a thread that has just hashed a file to end.
_STANDARD_STREAMS = 3
_INTERPRETER_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as w; w.serve_stdin()"


class _Job(NamedTuple):
    """A message to the child. It answers with each finding, and then with `_Finished`."""

    task: Task
    name: str
    level: str
    seconds: float


class _Finished(NamedTuple):
    """The end of a job, with the hash of each file that it read."""

    files_read: dict[Path, str]


class _Child(NamedTuple):
    """The parent's handles on a child process."""

    jobs: IO[bytes]
    answers: IO[bytes]
    kill: Callable[[], object]
    wait: Callable[[], object]

    def stop(self) -> None:
        """Kill the process, and release all that belongs to it."""
        for step in (self.kill, self.wait, self.jobs.close, self.answers.close):
            with suppress(OSError):  # It may have gone already.
                step()


_EMPTY_JOB = _Job(task=tuple, name="", level="", seconds=0)
_idle_children: list[_Child] = []


def run(task: Task, name: str, level: str, seconds: float) -> list[Finding]:
    """The findings of a task, which may read only the folders that it confines itself to, by absolute paths.

    If it raises, they end with a failed check of this name and level. If it takes over `seconds`, or its
    process dies, they end with a skipped one.
    """
    if seconds <= 0:
        return [skipped(name, _OUT_OF_TIME, level)]
    try:
        child = _idle_child() or _start_child()
    except OSError as error:
        return [skipped(name, f"No process could be started for it: {error.strerror or error}.", level)]
    job = _Job(task, name, level, seconds)
    findings: list[Finding] = []
    finished = None
    expired = threading.Event()

    def expire() -> None:
        expired.set()
        with suppress(OSError):
            child.kill()

    timer = threading.Timer(seconds, expire)
    timer.start()
    try:
        finished = _exchange(child, job, findings)
    finally:
        timer.cancel()
        timer.join()
        if finished is None or expired.is_set():
            child.stop()
        else:
            _idle_children.append(child)
    if finished is None:
        return [*findings, skipped(name, _OUT_OF_TIME if expired.is_set() else _DIED, level)]
    add_to_record(finished.files_read)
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


def _idle_child() -> _Child | None:
    """A child that was kept, if it still answers a job with nothing to do."""
    try:
        child = _idle_children.pop()
    except IndexError:
        return None
    finished = None
    try:
        finished = _exchange(child, _EMPTY_JOB, [])
    finally:
        if finished is None:
            child.stop()
    return None if finished is None else child


def _start_child() -> _Child:
    return _fork() if _fork_is_safe() else _start_interpreter()


def _fork_is_safe() -> bool:
    """Whether a fork would hold none of the caller's open files, and no lock of another thread.

    Only Linux qualifies: macOS's own libraries do not survive a fork.
    """
    return sys.platform == "linux" and not _has_open_files() and _is_only_thread()


def _has_open_files() -> bool:
    """Whether the program has a file, pipe or socket of its own open, or may have."""
    try:
        descriptors = [int(path.name) for path in Path("/proc/self/fd").iterdir()]
    except OSError:
        return True
    for descriptor in descriptors:
        if descriptor >= _STANDARD_STREAMS:
            with suppress(OSError):  # That of the listing itself has been closed.
                # Shells leave pipes and devices open. Those are inheritable, and Python's own are not.
                if not os.get_inheritable(descriptor) or stat.S_ISREG(os.fstat(descriptor).st_mode):
                    return True
    return False


def _is_only_thread() -> bool:
    if threading.current_thread() is not threading.main_thread():
        return False
    for thread in threading.enumerate():
        if thread is not threading.current_thread():
            with suppress(RuntimeError, AssertionError):  # One that Python did not start cannot be joined.
                thread.join(_THREAD_EXIT_SECONDS)
            if thread in threading.enumerate():
                return False
    return True


def _fork() -> _Child:
    (read_jobs, write_jobs), (read_answers, write_answers) = os.pipe(), os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            gc.freeze()  # The parent's objects are not this process's to finalise.
            os.close(write_jobs)
            os.close(read_answers)
            _serve(os.fdopen(read_jobs, "rb"), os.fdopen(write_answers, "wb"), _FORK_IDLE_SECONDS)
        finally:
            os._exit(0)  # Never return into the caller's code, or flush its buffers a second time.
    os.close(read_jobs)
    os.close(write_answers)
    return _Child(
        os.fdopen(write_jobs, "wb"),
        os.fdopen(read_answers, "rb"),
        kill=lambda: os.kill(pid, signal.SIGKILL),
        wait=lambda: os.waitpid(pid, 0),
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
    return _Child(process.stdin, process.stdout, process.kill, process.wait)


@atexit.register
def stop_idle_children() -> None:
    """End the processes that were kept for later tasks."""
    while _idle_children:
        _idle_children.pop().stop()


if hasattr(os, "register_at_fork"):  # Two processes must not share one child.
    os.register_at_fork(after_in_child=_idle_children.clear)


def serve_stdin() -> None:
    """The main function of a new interpreter. Whatever a task prints goes to standard error."""
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(2, sys.stdout.fileno())
    _serve(sys.stdin.buffer, answers, idle_seconds=0)


def _serve(jobs: IO[bytes], answers: IO[bytes], idle_seconds: float) -> None:
    """Do jobs until the parent closes the pipe, or sends none for `idle_seconds` if that is not zero."""
    os.chdir(os.sep)  # The caller's working directory may be deleted while this process lives.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then kills this process.
    with suppress(EOFError, BrokenPipeError):
        while True:
            # An empty context drops the confinement and the record of reads that a fork inherits.
            contextvars.Context().run(_do_job, pickle.load(jobs), answers)
            _end_process_after(idle_seconds)


def _do_job(job: _Job, answers: IO[bytes]) -> None:
    def findings() -> Iterable[Finding]:
        yield from job.task()

    _end_process_after(job.seconds + _ORPHAN_SECONDS)
    with confined([]), recording() as files_read:
        for finding in guarded(job.name, findings(), job.level):
            _send(finding, answers)
    _send(_Finished(files_read), answers)


def _end_process_after(seconds: float) -> None:
    """Have the system end this process, where it can. Zero cancels that."""
    if hasattr(signal, "setitimer"):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, seconds)
