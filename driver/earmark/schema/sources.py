"""Where Earmark's SQL is, and the order in which it is installed."""

import re
from collections.abc import Iterator
from pathlib import Path

from earmark.errors import EarmarkError

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the SQL inside the package. A checkout has it at the top, and it is read there live.
ROOT = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parents[1] / "sql"
INBOX = "inbox/inbox.sql"
LOAD_ORDER = "load_order.txt"
HARDENING = "functions/harden.sql"


class SourceError(EarmarkError, ValueError):
    """Earmark's SQL files cannot be installed as they are."""


def read(path: str | Path, root: Path = ROOT) -> str:
    """Return a file's text, the same whatever line endings or byte order mark a checkout gave it."""
    return (root / path).read_text(encoding="utf-8-sig")


def migrations(root: Path = ROOT) -> dict[int, Path]:
    """Return the migrations by number, in order."""
    found: dict[int, Path] = {}
    for path in sorted(root.glob("migrations/*.sql")):
        if not re.fullmatch(r"\d{4}_\w+", path.stem) or int(path.name[:4]) in found:
            raise SourceError(f"{path.name}: a migration is named NNNN_name.sql, with a number of its own")
        found[int(path.name[:4])] = path
    return found


def _listed_in(folder: Path) -> Iterator[Path]:
    for line in map(str.strip, read(LOAD_ORDER, folder).splitlines()):
        if line.endswith("/"):
            yield from _listed_in(folder / line)
        elif line and not line.startswith("#"):
            yield folder / line


def definitions(root: Path = ROOT) -> list[Path]:
    """Return the files of functions and views, each after those that it stands on."""
    listed = list(_listed_in(root / "functions"))
    present = set(root.glob("functions/**/*.sql")) - {root / HARDENING}
    for fault, paths in (
        ("does not list", present.difference(listed)),
        ("lists what is no file", set(listed) - present),
        ("lists twice", {path for path in listed if listed.count(path) > 1}),
    ):
        if paths:
            names = ", ".join(sorted(path.relative_to(root / "functions").as_posix() for path in paths))
            raise SourceError(
                f"{LOAD_ORDER} {fault}: {names}", "List each file once, after those that it uses."
            )
    return listed


def version(root: Path = ROOT) -> str:
    """Return the release's number."""
    return str(re.findall(r"return '([0-9.]+)'", read("functions/core/version.sql", root))[0])
