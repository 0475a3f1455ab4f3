"""Install, upgrade and remove Earmark. The work is done by one SQL script, which this module assembles."""

import hashlib
import re
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql
from psycopg.rows import tuple_row

from earmark import sources
from earmark.errors import translated

LOCK_TIMEOUT = timedelta(seconds=15)

_QUOTE = "$earmark_file$"
_DEFINITION = re.compile(
    r"^create\s+(?:or\s+replace\s+)?(?:function|procedure|view)\s+(\w+\.\w+)", re.MULTILINE
)


def _load(path: Path, root: Path, stage: str, migration: int | None = None) -> str:
    body = sources.read(path, root)
    if _QUOTE in body:
        raise ValueError(f"{path} contains {_QUOTE}, which the installer quotes files with")
    facts = [
        path.relative_to(root).as_posix(),
        stage,
        migration,
        hashlib.sha256(body.encode()).hexdigest(),
        _DEFINITION.findall(body),
    ]
    return (
        "insert into pg_temp.earmark_files (path, stage, migration, checksum, defines, body)\n"
        f"values ({sql.SQL(', ').join(facts).as_string()}, {_QUOTE}\n{body}{_QUOTE});\n"
    )


def _parts(root: Path, lock_timeout: timedelta) -> Iterator[str]:
    version = sources.version(root)
    yield f"-- Installs Earmark {version}, or upgrades to it. Run it in one transaction. Safe to repeat.\n"
    # After waiting for another installer, this one must see what that one did.
    yield "set transaction isolation level read committed;\n"
    yield sources.read("install/prepare.sql", root)
    yield sources.read("install/installer.sql", root)
    for number, path in sources.migrations(root).items():
        yield _load(path, root, "migration", number)
    for path in sources.definitions(root):
        yield _load(path, root, "definitions")
    for path in root.glob(sources.HARDENING):
        yield _load(path, root, "hardening")
    yield f"call pg_temp.earmark_install('{version}', '{lock_timeout.total_seconds():f} seconds');\n"
    yield sources.read("install/clean_up.sql", root)


def script(*, root: Path = sources.ROOT, lock_timeout: timedelta = LOCK_TIMEOUT) -> str:
    """Return the install script as plain SQL, for a caller that supplies the transaction."""
    return "\n".join(_parts(root.resolve(), lock_timeout))


def for_psql(plain: str) -> str:
    """Wrap the script in a transaction, and make psql stop with a failing exit code at an error."""
    return f"\\set ON_ERROR_STOP on\n\\set QUIET on\n\\encoding UTF8\nbegin;\n\n{plain}\ncommit;\n"


def migrate(
    conn: psycopg.Connection[Any], *, root: Path = sources.ROOT, lock_timeout: timedelta = LOCK_TIMEOUT
) -> list[str]:
    """Install or upgrade, wholly or not at all, and return the names of the migrations that this applied.

    On a connection that is in a transaction, the install becomes part of it.
    """
    with translated(), conn.transaction(), conn.cursor(row_factory=tuple_row) as cursor:
        cursor.execute(script(root=root, lock_timeout=lock_timeout), prepare=False)
        applied = "select name from earmark_private.migrations where applied_at = now() order by number"
        return [name for (name,) in cursor.execute(applied, prepare=False)]


def uninstall(conn: psycopg.Connection[Any]) -> str:
    """Remove Earmark and all its data, unless an object outside its schemas depends on it.

    Returns what is left to do by hand, which is usually nothing.
    """
    warnings: list[str] = []

    def collect(notice: psycopg.errors.Diagnostic) -> None:
        warnings.append(notice.message_primary or "")

    conn.add_notice_handler(collect)
    try:
        with translated(), conn.transaction():
            conn.execute(sources.read("install/uninstall.sql"), prepare=False)
    finally:
        conn.remove_notice_handler(collect)
    return " ".join(warnings)
