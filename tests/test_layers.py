"""The layout: imports point down, there are no cycles, and every capability has the same outline."""

import ast
import dataclasses
import graphlib
import inspect
import re
from collections import Counter
from pathlib import Path

import pytest

from posterior_skills.bundle import PACKAGE
from posterior_skills.contract.registry import exported, exports, load, skills
from posterior_skills.io.schemas import load_schema

CAPABILITIES = ["approximation", "composition", "hvis", "summary"]
LAYERS = [
    ["aliases", "arrays", "bundle", "errors", "figures", "parallel", "version"],
    ["stats"],
    ["posterior"],
    ["io"],
    ["contract"],
    ["presentation"],
    CAPABILITIES,
    ["validation"],
    ["cli"],
    ["__init__", "__main__"],
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}
OUTLINE = {"skill", "api", "operations", "checks", "report", "selftest"}
SUBPACKAGES = {
    "approximation": {"affine", "emulator", "neural", "priors", "diagnostics"},
    "composition": {"adapt", "export", "join", "shared", "combine", "tension"},
    "hvis": {"model", "atlas", "drift", "novelty", "state"},
    "summary": {"evidence", "exports", "plots"},
    "validation": {"runs", "traces", "harness"},
}
PEERS = {"anesthetic", "arviz", "dynesty", "emcee", "getdist", "pandas", "sbi", "sklearn", "torch", "xarray"}
TESTS = Path(__file__).parent


def module_name(path):
    parts = path.relative_to(PACKAGE).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


def imported_names(path):
    """Every import counts, also one inside a function or for type checking alone."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def own_modules(names):
    for name in names:
        if name.startswith("posterior_skills."):
            name = name.removeprefix("posterior_skills.")
            yield name if name in FILES else name.rpartition(".")[0] or "__init__"


FILES = {module_name(path): path for path in PACKAGE.rglob("*.py")}
IMPORTS = {module: set(own_modules(imported_names(path))) for module, path in FILES.items()}
PARTS = sorted({module.split(".")[0] for module in FILES})
OPERATIONS = {name: place for skill in skills().values() for name, place in skill.operations.items()}


def imports_of(prefix):
    """Each (module, what it imports) at or below a dotted name."""
    inside = (module for module in IMPORTS if f"{module}.".startswith(f"{prefix}."))
    return [(module, other) for module in inside for other in IMPORTS[module]]


@pytest.mark.parametrize("part", PARTS)
def test_imports_point_down_and_no_capability_imports_another(part):
    for module, other in imports_of(part):
        layer = other.split(".")[0]
        assert HEIGHT[layer] <= HEIGHT[part], f"{module} imports {other}"
        assert layer == part or not {layer, part} <= set(CAPABILITIES), f"{module} imports {other}"


@pytest.mark.parametrize("part", PARTS)
def test_there_is_no_import_cycle(part):
    graph = {module: IMPORTS[module] for module, _ in imports_of(part)}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" -> ".join(reversed(error.args[1])))


@pytest.mark.parametrize("part", SUBPACKAGES)
def test_every_capability_has_the_same_outline(part):
    at_the_top = {module.split(".")[1] for module in FILES if module.startswith(f"{part}.")}
    assert at_the_top == OUTLINE | SUBPACKAGES[part]


@pytest.mark.parametrize("part", CAPABILITIES)
def test_numerics_know_nothing_of_files_or_requests(part):
    forbidden = ("io.", "contract.", *(f"{part}.{name}." for name in OUTLINE))
    for subpackage in SUBPACKAGES[part]:
        for module, other in imports_of(f"{part}.{subpackage}"):
            assert not f"{other}.".startswith(forbidden), f"{module} imports {other}"


def test_no_peer_is_imported():
    for module, path in FILES.items():
        assert not PEERS & {name.split(".")[0] for name in imported_names(path)}, module


@pytest.mark.parametrize("name", OPERATIONS)
def test_a_request_is_a_frozen_dataclass_with_the_fields_of_its_schema(name):
    operation = load(OPERATIONS[name])
    schema = load_schema(operation.input_schema)
    assert operation.request_type.__dataclass_params__.frozen
    fields = {field.name: field for field in dataclasses.fields(operation.request_type)}
    assert fields.keys() == schema["properties"].keys()
    for key, field in fields.items():
        stated = schema["properties"][key]
        if field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING:
            assert key in schema.get("required", ()) or "default" in stated, key
        elif "default" in stated:
            default = field.default_factory() if field.default is dataclasses.MISSING else field.default
            assert (list(default) if isinstance(default, tuple) else default) == stated["default"], key


@pytest.mark.parametrize("part", [part for part in PARTS if (PACKAGE / part).is_dir()])
def test_the_tests_mirror_the_packages(part):
    def folders(root, pattern):
        return {path.parent.relative_to(root).as_posix() for path in (root / part).rglob(pattern)}

    packages, tested = folders(PACKAGE, "__init__.py"), folders(TESTS, "test_*.py")
    needed = {package for package in packages if OUTLINE.isdisjoint(package.split("/"))}
    assert needed <= tested <= packages


@pytest.mark.parametrize("name", exports())
def test_a_public_function_explains_each_of_its_arguments(name):
    function = exported(name)
    if inspect.isfunction(function):
        words = set(re.findall(r"\w+", inspect.getdoc(function)))
        assert [
            argument for argument in inspect.signature(function).parameters if argument not in words
        ] == []
    else:
        assert inspect.getdoc(function)


def test_no_two_public_classes_share_a_name():
    trees = (ast.parse(path.read_text(encoding="utf-8")) for path in FILES.values())
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []
