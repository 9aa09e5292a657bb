"""Imports point down only, and no capability imports another."""

import ast

import pytest

from posterior_skills.bundle import PACKAGE

LAYERS = [
    {"aliases", "bundle", "errors", "parallel"},
    {"documents"},
    {"tables"},
    {"chains"},
    {"catalog", "contract"},
    {"approximation", "composition", "hvis", "summary"},
    {"validation"},
    {"cli"},
    {"__init__", "__main__"},
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}
CAPABILITIES = LAYERS[5]


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1] for name in names if name.startswith("posterior_skills."))


@pytest.mark.parametrize(
    "part",
    sorted(
        path.stem for path in PACKAGE.glob("*") if path.suffix == ".py" or (path / "__init__.py").exists()
    ),
)
def test_imports_point_down(part):
    for path in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        for other in set(imported(path)) - {part, "__version__"}:
            assert HEIGHT[other] <= HEIGHT[part], f"{path} imports {other}"
            assert not {other, part} <= CAPABILITIES, f"{path} imports {other}"
