"""The package's groups depend one way, and what could be imported from the last release still can."""

import ast
import importlib
import json
import os
import subprocess
import sys

import pytest

from releases import REPOSITORY

PACKAGE = REPOSITORY / "driver/earmark"
# Each may import those before it. `from earmark import ...` is the client.
LEVELS = ["errors", "schema", "client", "worker", "tools"]

# A module with no `__all__` promises what it defines, unless it is a part of a package that has one.
PUBLIC_NAMES = """
import importlib, json, pkgutil, types, earmark
found = {"earmark": [name for name in vars(earmark) if name[0] != "_"]}
for info in pkgutil.walk_packages(earmark.__path__, "earmark."):
    if info.name != "earmark.__main__":
        module = importlib.import_module(info.name)
        own = [name for name, value in vars(module).items() if getattr(value, "__module__", 0) == info.name]
        parent = importlib.import_module(info.name.rpartition(".")[0])
        own = [name for name in own if name in getattr(parent, "__all__", own) and name[0] != "_"]
        found[info.name] = getattr(module, "__all__", own)
print(json.dumps(found))
"""


def python(program, **variables):
    return subprocess.check_output([sys.executable, "-c", program], env=os.environ | variables, text=True)


def groups_imported_by(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        names = [node.module] if isinstance(node, ast.ImportFrom) else []
        names += [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for package, _, rest in (name.partition(".") for name in names):
            if package == "earmark":
                yield rest.partition(".")[0] or "client"


@pytest.mark.parametrize("level", LEVELS)
def test_a_group_imports_only_from_those_below_it(level):
    files = [*PACKAGE.glob(f"{level}.py"), *PACKAGE.glob(f"{level}/**/*.py")]
    allowed = LEVELS[: LEVELS.index(level) + 1]
    assert files
    assert [(file, name) for file in files for name in groups_imported_by(file) if name not in allowed] == []


def test_every_module_is_in_a_group():
    names = {file.relative_to(PACKAGE).parts[0].removesuffix(".py") for file in PACKAGE.rglob("*.py")}
    assert names == {"__init__", "__main__", "_moved", *LEVELS}


def test_the_client_loads_no_worker_and_no_tool():
    loaded = python("import sys, earmark; print(*sys.modules)").split()
    assert "earmark.client" in loaded
    assert [name for name in loaded if name.startswith(("earmark.worker", "earmark.tools", "typer"))] == []


def test_every_module_and_public_name_of_the_last_release_is_there_and_is_no_copy(baseline):
    released = json.loads(python(PUBLIC_NAMES, PYTHONPATH=str(baseline / "driver")))
    assert "Fill" in released["earmark.venue.reports"]
    modules = {path: importlib.import_module(path) for path in released}
    gone = [(path, name) for path in released for name in released[path] if not hasattr(modules[path], name)]
    assert gone == []
    for module in modules.values():
        parts = os.path.relpath(module.__file__, PACKAGE.parent).removesuffix(".py").split(os.sep)
        assert module is sys.modules[".".join(parts).removesuffix(".__init__")]


def test_a_short_path_to_nothing_is_an_import_error():
    with pytest.raises(ModuleNotFoundError, match="earmark.venue.absent"):
        importlib.import_module("earmark.venue.absent")
