"""Keeps the short import paths, such as `earmark.venue.reports`: each gives the module that it stands for."""

import sys
from collections.abc import Sequence
from importlib import import_module, util
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

GROUPS = {
    "schema": ["installer", "sources"],
    "client": ["api", "methods", "sessions", "values"],
    "worker": ["alpaca", "services", "venue", "webhook"],
    "tools": ["cli", "cluster", "controls", "cron", "demo", "prometheus", "simulator", "sweeper", "tape"],
}
_GROUP_OF = {name: group for group, names in GROUPS.items() for name in names}


def _full_name(short: str) -> str | None:
    match short.split("."):
        case ["earmark", name, *rest] if name in _GROUP_OF:
            return ".".join(["earmark", _GROUP_OF[name], name, *rest])
    return None


class _ShortPaths(MetaPathFinder, Loader):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        full = _full_name(fullname)
        return ModuleSpec(fullname, self, loader_state=full) if full and util.find_spec(full) else None

    def exec_module(self, module: ModuleType) -> None:
        # An import gives whatever is in sys.modules after this.
        assert module.__spec__
        sys.modules[module.__name__] = import_module(module.__spec__.loader_state)


def install() -> None:
    """Come before Python's own finder, which would load a second copy of a package's modules."""
    sys.meta_path.insert(0, _ShortPaths())
    # After `import earmark` alone, these are its attributes.
    for name in (*GROUPS["schema"], *GROUPS["client"]):
        import_module(f"earmark.{name}")
