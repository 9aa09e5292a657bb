import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from validation import sbi_attempt
from validation.forgery import rewrite
from validation.replies import verdict, with_status
from validation.runs import tasks

from posterior_skills import validate
from posterior_skills.io.files import confined, recording
from posterior_skills.validation.runs import worker as worker_module
from posterior_skills.validation.runs.worker import Worker


@pytest.fixture(params=["fork", "interpreter"])
def worker(request, monkeypatch):
    monkeypatch.setattr(worker_module, "_fork_is_safe", lambda: request.param == "fork")
    with Worker() as worker:
        yield worker


def run(worker, task, seconds=60):
    return worker.run(task, "task", "recomputed", seconds)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_one_other_process_serves_task_after_task(worker):
    (first,), (second,) = run(worker, tasks.process_id), run(worker, tasks.printing)
    assert first.detail == second.detail != str(os.getpid())


@pytest.mark.parametrize(("task", "words"), [(tasks.endless, "--time-limit"), (tasks.dying, "ended early")])
def test_an_unfinished_task_keeps_its_findings_and_counts_as_skipped(worker, task, words):
    run(worker, tasks.process_id)  # The start of the process is not what is timed.
    found, stopped = run(worker, task, seconds=0.5 if task is tasks.endless else 60)
    assert (stopped.name, stopped.status, stopped.level) == ("task", "skipped", "recomputed")
    assert words in stopped.detail
    assert not Path(f"/proc/{found.detail}").exists()
    assert run(worker, tasks.process_id)[0].status == "passed"


def test_an_error_is_a_failed_check(worker):
    (check,) = run(worker, tasks.raising)
    assert (check.name, check.status, check.found) == ("task", "failed", "KeyError")


def test_a_task_reads_only_what_it_confines_itself_to_and_its_reads_are_recorded(worker, tmp_path):
    (path := tmp_path / "a.txt").write_text("content")
    with confined([tmp_path]), recording() as read:
        assert run(worker, partial(tasks.reading, path))[0].found == "outside_root"
        assert run(worker, partial(tasks.reading, path, [tmp_path / "other"]))[0].found == "outside_root"
        assert read == {}
        assert run(worker, partial(tasks.reading, path, [tmp_path]))[0].detail == "content"
    assert list(read) == [path]


def test_a_machine_that_can_start_no_process_fails_no_run(work, monkeypatch):
    def refusing():
        raise BlockingIOError(11, "Resource temporarily unavailable")

    monkeypatch.setattr(worker_module, "_start_child", refusing)
    assert verdict(validate(work / "affine")) == (True, "consistent")


def test_an_interrupt_leaves_no_process(worker, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    pid = run(worker, tasks.process_id)[0].detail
    monkeypatch.setattr(worker_module, "_exchange", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run(worker, tasks.endless)
    assert not is_running(pid)


def test_a_child_ends_itself_if_its_parent_is_killed(tmp_path):
    program = """
import os, signal
from posterior_skills.validation.runs import worker

def kill_parent_and_go_on():
    print(os.getpid(), flush=True)
    os.kill(os.getppid(), signal.SIGKILL)
    sum(range(10**18))

worker._ORPHAN_SECONDS = 0.1
worker.Worker().run(kill_parent_and_go_on, "task", "recomputed", 1)
"""
    # The child holds the pipe open for as long as it lives.
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60, check=False)
    assert (done.returncode, done.stdout.strip().isdigit()) == (-signal.SIGKILL, True)


def test_no_process_is_forked_beside_another_thread():
    with ThreadPoolExecutor(1) as executor:
        assert not executor.submit(worker_module._fork_is_safe).result()
        assert not worker_module._fork_is_safe()


def test_threads_validate_side_by_side_and_the_limit_stops_only_the_slow_run(work, tmp_path):
    files = sbi_attempt.honest(steps=1, simulations=5000)
    files[sbi_attempt.TRACE]["steps"] = 1_000_000
    slow = sbi_attempt.save(files, tmp_path / "slow")
    with ThreadPoolExecutor(2) as executor:
        stopped = executor.submit(validate, slow, time_limit=1)
        finished = executor.submit(validate, work / "affine")
    assert verdict(finished.result()) == (True, "replayed")
    assert verdict(stopped.result()) == (True, "consistent")
    assert "--time-limit" in with_status(stopped.result(), "skipped")["recomputation"]


def test_a_replay_that_is_killed_leaves_no_scratch_folder(work, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    rewrite(work / "join/receipt.json", lambda receipt: receipt["request"].update(sample_count=10**7))
    assert verdict(validate(work / "join", time_limit=0.1)) == (True, "consistent")
    assert list(scratch.iterdir()) == []
