"""The functions on a state folder."""

import inspect
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import posterior_skills
from posterior_skills import (
    add_to_stream,
    extend_stream,
    init_stream,
    plot_stream,
    refresh_stream,
    stream_status,
)
from posterior_skills.errors import SkillError
from posterior_skills.hvis.operations import folder
from posterior_skills.io.jsonio import plain
from posterior_skills.io.schemas import load_schema

FUNCTIONS = {
    "init": "init_stream",
    "add": "add_to_stream",
    "status": "stream_status",
    "extend": "extend_stream",
    "refresh": "refresh_stream",
    "plot": "plot_stream",
}


def contents(root):
    files = (path for path in Path(root).rglob("*") if path.is_file() and path.name != "receipt.json")
    return {path.relative_to(root): path.read_bytes() for path in files}


@pytest.mark.parametrize("operation", FUNCTIONS)
def test_a_function_has_its_commands_options_and_defaults(operation):
    function = getattr(posterior_skills, FUNCTIONS[operation])
    parameters, options = (
        inspect.signature(function).parameters,
        load_schema(f"hvis-{operation}.input")["properties"],
    )
    assert parameters.keys() == options.keys() - ({"out"} if operation == "status" else set())
    for name, parameter in parameters.items():
        assert name in function.__doc__
        if parameter.default is not parameter.empty:
            assert parameter.default == options[name].get("default"), name


def test_frames_give_the_files_that_the_commands_write(hvis):
    table, a, b = (
        pd.read_csv(f"{name}.csv", dtype={"id": str}, float_precision="round_trip")
        for name in ("table", "a", "b")
    )
    replies = [hvis.started, hvis("add", "a.csv", "--out", "add"), hvis("extend", "b.csv", "--out", "extend")]
    replies += [hvis("plot", "add", "--label", "label", "--out", "plot"), hvis("refresh"), hvis("status")]
    results = [
        init_stream(table, "own", landmarks=80, max_its=40, out="own-init"),
        add_to_stream(a, "own", out="own-add"),
        extend_stream(b, Path("own"), out=Path("own-extend")),
        plot_stream("own", runs="own-add", label="label", out="own-plot"),
        refresh_stream("own"),
        stream_status("own"),
    ]
    assert contents("own") == contents("state")
    for name in "init", "add", "extend", "plot":
        assert contents(f"own-{name}") == contents(name)
    for reply, result in zip(replies, results, strict=True):
        assert [notice.code for notice in result.warnings] == reply.warning_codes
        for name in reply.result.keys() - {
            "environment",
            "batch",
            "fields",
            "carried",
            "findings",
            "dependence",
        }:
            assert plain(getattr(result, name)) == reply.result[name], name
        assert plain(result.dependence._asdict()) == reply.result["dependence"]
    assert results[1].carried.columns["id"].tolist() == a["id"].tolist()
    assert results[1].files["placements"] == Path("own-add/placements.csv")


def test_an_object_is_counted_once_and_its_id_is_not_reused(hvis, mixed):
    first, again = (add_to_stream(mixed(40, 1), "state", batch_id="a") for _ in range(2))
    assert (first.duplicate, again.duplicate, again.n_seen) == (False, True, 40)
    assert np.array_equal(first.placements.coordinates, again.placements.coordinates)
    with pytest.raises(SkillError) as refusal:
        add_to_stream(mixed(40, 2), "state", batch_id="a")
    assert refusal.value.code == "batch_id_reused"


def test_figures_are_returned_without_writing(hvis):
    hvis("add", "a.csv")
    before = contents(".")
    plotted = plot_stream("state")
    assert plotted.atlas_figure.axes[0].get_title().startswith("60 arrivals on 80 landmarks")
    assert (plotted.files, contents(".")) == ({}, before)


def test_none_switches_the_cap_and_the_perplexity_off(tmp_path, draw):
    init_stream(draw(40, 0), tmp_path, evidence_cap=None, perplexity=None, max_its=1)
    settings = folder.load_stream(tmp_path, 0).stream.atlas.landmarks.settings
    assert (settings.evidence_cap, settings.perplexity) == (None, None)


def test_a_stream_that_another_call_holds_is_busy(hvis, monkeypatch):
    monkeypatch.setattr(folder, "LOCK_SECONDS", 0.01)
    with folder.locked(Path("state")):
        assert hvis("add", "a.csv").error["code"] == "state_busy"
        assert stream_status("state").n_seen == 0
    assert hvis("add", "a.csv").result["n_seen"] == 60


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        ({"landmarks": 3}, "invalid_request", "landmarks"),
        ({"read_as": "chain"}, "invalid_request", "read_as"),
        ({"numeric": "hits", "count": "hits"}, "invalid_option", "both numeric and count"),
        ({"count": "size"}, "bad_kind", "negative or fractional"),
        ({"numeric": "colour"}, "bad_kind", "cannot be"),
        ({"columns": "size", "count": "hits"}, "missing_column", "not modelled"),
        ({"carry": "*"}, "column_count", "0 columns"),
        ({"components": 61}, "too_few_records", "61 components"),
        ({"reference": [[1, 2, "red"]]}, "too_few_records", "reference has 1"),
        ({"atlas": np.zeros((59, 2))}, "bad_coordinates", "shape"),
        ({"atlas": np.zeros((60, 2)), "landmarks": 30}, "invalid_option", "landmarks has no effect"),
        ({"affinity": "fisher", "field_weights": [1, 2, 3]}, "invalid_option", "field_weights has no effect"),
        ({"affinity": "coassign", "evidence_cap": 2}, "invalid_option", "evidence_cap has no effect"),
        ({"affinity": "local", "within_weight": 2}, "invalid_option", "within_weight has no effect"),
        ({"perplexity": None, "placement_perplexity": 5}, "invalid_option", "placement_perplexity has no"),
        ({"model": True, "components": 2}, "invalid_option", "components has no effect"),
        ({"model": True, "carry": "size"}, "invalid_option", "carry has no effect"),
    ],
)
def test_a_refusal_names_its_cause_and_makes_no_folder(tmp_path, mixed, options, code, cause):
    if "model" in options:
        options = options | {"model": posterior_skills.fit_mixture(mixed(60, 0))}
    with pytest.raises(SkillError, match=cause) as refusal:
        init_stream(mixed(60, 0), tmp_path / "state", max_its=1, **options)
    assert refusal.value.code == code
    assert not (tmp_path / "state").exists()


def test_a_retry_that_names_the_current_step_is_not_counted_again(tmp_path):
    rng = np.random.default_rng(0)
    state, batch = tmp_path / "retried", rng.normal(size=(30, 2))
    init_stream(rng.normal(size=(60, 2)), state, max_its=10)
    first = add_to_stream(batch, state, batch_id="one", at_step=0)
    again = add_to_stream(batch, state, batch_id="one", at_step=first.step)
    assert (first.duplicate, again.duplicate, again.n_seen) == (False, True, 30)
    with pytest.raises(SkillError) as caught:
        add_to_stream(batch, state, batch_id="one", at_step=0)
    assert caught.value.code == "stale_step"
