import contextlib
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
from posterior_skills.validation.runs import worker


@pytest.fixture(params=["fork", "interpreter"])
def either_child(request, monkeypatch):
    """A child of each kind in turn, which no other test has used or will use."""
    monkeypatch.setattr(worker, "_fork_is_safe", lambda: request.param == "fork")
    worker.stop_idle_children()
    yield
    worker.stop_idle_children()


def run(task, seconds=60):
    return worker.run(task, "task", "recomputed", seconds)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_one_other_process_serves_task_after_task(either_child):
    (first,), (second,) = run(tasks.process_id), run(tasks.printing)
    assert first.detail == second.detail != str(os.getpid())


@pytest.mark.parametrize(("task", "words"), [(tasks.endless, "--time-limit"), (tasks.dying, "ended early")])
def test_an_unfinished_task_keeps_its_findings_and_counts_as_skipped(either_child, task, words):
    run(tasks.process_id)  # The start of the process is not what is timed.
    found, stopped = run(task, seconds=0.5 if task is tasks.endless else 60)
    assert (stopped.name, stopped.status, stopped.level) == ("task", "skipped", "recomputed")
    assert words in stopped.detail
    assert not Path(f"/proc/{found.detail}").exists()
    assert run(tasks.process_id)[0].status == "passed"


def test_an_error_is_a_failed_check(either_child):
    (check,) = run(tasks.raising)
    assert (check.name, check.status, check.found) == ("task", "failed", "KeyError")


def test_a_task_reads_only_what_it_confines_itself_to_and_its_reads_are_recorded(either_child, tmp_path):
    (path := tmp_path / "a.txt").write_text("content")
    with confined([tmp_path]), recording() as read:
        assert run(partial(tasks.reading, path))[0].found == "outside_root"
        assert run(partial(tasks.reading, path, [tmp_path / "other"]))[0].found == "outside_root"
        assert read == {}
        assert run(partial(tasks.reading, path, [tmp_path]))[0].detail == "content"
    assert list(read) == [path]


def test_a_machine_that_can_start_no_process_calls_no_run_false(work, monkeypatch):
    def refusing():
        raise BlockingIOError(11, "Resource temporarily unavailable")

    monkeypatch.setattr(worker, "_start_child", refusing)
    worker.stop_idle_children()
    assert verdict(validate(work / "affine")) == (True, None)


def test_an_interrupt_leaves_no_process(either_child, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    pid = run(tasks.process_id)[0].detail
    monkeypatch.setattr(worker, "_exchange", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run(tasks.endless)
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
worker.run(kill_parent_and_go_on, "task", "recomputed", 1)
"""
    # The child holds the pipe open for as long as it lives.
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60, check=False)
    assert (done.returncode, done.stdout.strip().isdigit()) == (-signal.SIGKILL, True)


def test_no_process_is_forked_beside_another_thread():
    with ThreadPoolExecutor(1) as executor:
        assert not executor.submit(worker._is_only_thread).result()
        assert not worker._is_only_thread()


def test_a_fork_is_made_only_while_no_file_is_open_and_ends_when_left_idle():
    program = """
import os
from posterior_skills.validation.runs import worker

with open(os.devnull):
    assert not worker._fork_is_safe()
os.dup2(1, 50)  # As a shell may leave it.
assert worker._fork_is_safe()
worker._FORK_IDLE_SECONDS = 0.05
assert worker.run(tuple, "task", "recomputed", 30) == []
os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
assert worker.run(tuple, "task", "recomputed", 30) == []
"""
    subprocess.run([sys.executable, "-c", program], stdout=subprocess.PIPE, timeout=60, check=True)


def test_a_kept_child_that_has_died_is_replaced(either_child):
    os.kill(pid := int(run(tasks.process_id)[0].detail), signal.SIGKILL)
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    assert [check.status for check in run(tasks.process_id)] == ["passed"]


def test_a_kept_child_outlives_the_folder_that_it_started_in(either_child, tmp_path):
    (folder := tmp_path / "gone").mkdir()
    with contextlib.chdir(folder):
        run(tasks.process_id)
    folder.rmdir()
    assert run(partial(tasks.reading, tmp_path / "absent", [tmp_path]))[0].found == "file_not_found"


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
    validate(work / "adapt")  # The start of the process is not what is timed.
    reply = validate(work / "join", time_limit=0.5)
    assert verdict(reply) == (True, "consistent")
    assert "--time-limit" in with_status(reply, "skipped")["replay"]
    assert list(scratch.iterdir()) == []
