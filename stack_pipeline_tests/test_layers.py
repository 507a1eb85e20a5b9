"""The package keeps to the layers that docs/architecture.md lists."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "stack_pipeline"


def layers():
    table = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").split("| its one job |")[1]
    rows = table.split("\n\n")[0].splitlines()[2:]
    return {
        name: depth
        for depth, row in enumerate(rows)
        for name in re.findall(r"`(\w+)", row.split("|")[1])
    }


def imports():
    """Each part of the package, with each module that it imports."""
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((part, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((part, [*node.module.split("."), alias.name]) for alias in node.names)


def test_imports_point_up():
    depth = layers() | {"__main__": 99}
    own = {(part, module[1]) for part, module in imports() if module[0] == "stack_pipeline"}
    assert {(part, other) for part, other in own if depth[other] > depth[part]} == set()


def test_nothing_private_is_imported_from_dagster():
    theirs = [module for _, module in imports() if module[0].startswith("dagster")]
    assert theirs and not [module for module in theirs if any(n.startswith("_") for n in module)]


def test_only_the_definitions_import_dagster():
    users = {part for part, module in imports() if module[0].startswith("dagster")}
    assert users == {"defs", "definitions"}
