import pytest

from posterior_skills import SkillError
from posterior_skills.validation.checks import subjects


def found(folder, *files):
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return {path.relative_to(folder).as_posix(): kind for path, kind in subjects.find_subjects(folder)}


def test_a_folder_holds_runs_attempts_and_files_named_as_traces(tmp_path):
    assert found(
        tmp_path,
        *("run/receipt.json", "run/training_trace.json", "attempt/recovery/logs/training_trace.json"),
        *("deep/my_trace.JSON", "settings.json", ".hidden/receipt.json"),
        *("report/receipt.json", "report/validation_report.json"),
    ) == {"run": "run", "attempt": "attempt", "deep/my_trace.JSON": "trace"}


def test_with_nothing_else_every_json_file_at_the_top_is_a_trace(tmp_path):
    assert found(tmp_path, "a.json", "notes.txt", "deep/b.json") == {"a.json": "trace"}


def test_a_report_alone_is_nothing_to_validate(tmp_path):
    with pytest.raises(SkillError) as raised:
        found(tmp_path, "receipt.json", "validation_report.json")
    assert raised.value.code == "nothing_to_validate"


def test_too_many_entries_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(subjects, "MAX_ENTRIES", 2)
    assert len(found(tmp_path, "a.json", "b.json")) == 2
    with pytest.raises(SkillError) as raised:
        found(tmp_path, "c.json")
    assert raised.value.code == "too_large"
