"""The ``schema`` command."""

import jsonschema
import pytest

from posterior_skills.bundle import SCHEMAS
from posterior_skills.io.schema_faults import find_fault
from posterior_skills.io.schemas import _retrieve, _validator, load_schema


@pytest.mark.parametrize("path", sorted(SCHEMAS.glob("*.json")), ids=lambda path: path.stem)
def test_each_schema_is_valid_and_can_be_printed(cli, path):
    jsonschema.Draft202012Validator.check_schema(load_schema(path.stem))
    assert cli("schema", path.stem).result["schemas"][path.stem] == load_schema(path.stem)


def test_a_schema_is_printed_whole_or_not_at_all(cli):
    brief, full = cli("schema"), cli("schema", "--full")
    assert (brief.warning_codes, full.warning_codes) == (["truncated"], [])
    assert 0 < len(brief.result["schemas"]) < len(full.result["schemas"])
    assert all(schema == load_schema(name) for name, schema in brief.result["schemas"].items())


def test_an_operation_stands_for_its_request_and_its_result(cli):
    assert list(cli("schema", "validate", "--full").result["schemas"]) == [
        "validate.input",
        "validate.output",
    ]
    assert cli("schema", "validat").error["code"] == "usage"


@pytest.mark.parametrize("path", sorted(SCHEMAS.glob("*.json")), ids=lambda path: path.stem)
def test_each_schema_compiles_with_all_that_it_refers_to(path):
    assert _validator(path.stem).is_valid(None) == (
        find_fault(None, load_schema(path.stem), _retrieve) is None
    )
