"""Install, upgrade and remove Earmark. The work is done by SQL scripts, which this module assembles."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row

from earmark.errors import translated
from earmark.schema import sources

LOCK_TIMEOUT = timedelta(seconds=15)

_QUOTE = "$earmark_file$"
_DEFINITION = re.compile(
    r"^create\s+(?:or\s+replace\s+)?(?:function|procedure|view)\s+(\w+\.\w+)", re.MULTILINE
)


# The installer's own code, each file after those that it uses.
_GATE = ("install/common.sql", "install/gate.sql")
PROGRAM = (*_GATE, "install/locks.sql", "install/definitions.sql", "install/installer.sql")


def _load(path: Path, root: Path, stage: str, migration: int | None, with_body: bool) -> str:
    body = sources.read(path, root)
    if _QUOTE in body:
        raise sources.SourceError(f"{path} contains {_QUOTE}, which the installer quotes files with")
    facts = [
        path.relative_to(root).as_posix(),
        stage,
        migration,
        hashlib.sha256(body.encode()).hexdigest(),
        _DEFINITION.findall(body),
    ]
    quoted = f"{_QUOTE}\n{body}{_QUOTE}" if with_body else "''"
    return (
        "insert into pg_temp.earmark_files (path, stage, migration, checksum, defines, body)\n"
        f"values ({sql.SQL(', ').join(facts).as_string()}, {quoted});\n"
    )


def _files(root: Path, *, with_bodies: bool) -> Iterator[str]:
    for number, path in sources.migrations(root).items():
        yield _load(path, root, "migration", number, with_bodies)
    for path in sources.definitions(root):
        yield _load(path, root, "definitions", None, with_bodies)
    for path in root.glob(sources.HARDENING):
        yield _load(path, root, "hardening", None, with_bodies)


def _transaction(root: Path, purpose: str, program: Iterable[str], files: Iterable[str], call: str) -> str:
    return "\n".join(
        [
            f"-- {purpose} Run it in one transaction. Safe to repeat.\n",
            # After waiting for another installer, this one must see what that one did.
            "set transaction isolation level read committed;\n",
            *(sources.read(name, root) for name in ("install/prepare.sql", *program)),
            *files,
            f"call pg_temp.{call};\n",
            sources.read("install/clean_up.sql", root),
        ]
    )


def gate_script(*, root: Path = sources.ROOT) -> str:
    """Return the SQL that makes an upgrade safe for calls in flight. Commit it before `script` runs."""
    version = sources.version(root)
    purpose = f"Prepares the upgrade to Earmark {version}, so that calls can wait for it."
    files = _files(root.resolve(), with_bodies=False)
    return _transaction(root, purpose, _GATE, files, f"earmark_put_up_gate('{version}')")


def script(
    *, root: Path = sources.ROOT, lock_timeout: timedelta = LOCK_TIMEOUT, tidy_follows: bool = False
) -> str:
    """Return the install script as plain SQL, for a caller that supplies the transaction."""
    version = sources.version(root)
    purpose = f"Installs Earmark {version}, or upgrades to it."
    call = f"earmark_install('{version}', '{lock_timeout.total_seconds():f} seconds', {tidy_follows})"
    return _transaction(root, purpose, PROGRAM, _files(root.resolve(), with_bodies=True), call)


def _tidy_script(root: Path) -> str:
    return _transaction(root, "Drops what only calls in flight needed.", _GATE, [], "earmark_tidy()")


def for_psql(*plain: str) -> str:
    """Wrap each script in a transaction, and make psql stop with a failing exit code at an error."""
    transactions = "\n".join(f"begin;\n\n{each}\ncommit;\n" for each in plain)
    return f"\\set ON_ERROR_STOP on\n\\set QUIET on\n\\encoding UTF8\n{transactions}"


def psql_script(*, root: Path = sources.ROOT, lock_timeout: timedelta = LOCK_TIMEOUT) -> str:
    """Return what `migrate` runs, for psql."""
    install = script(root=root, lock_timeout=lock_timeout, tidy_follows=True)
    return for_psql(gate_script(root=root), install, _tidy_script(root))


def _run(conn: psycopg.Connection[Any], text: str) -> None:
    with translated(), conn.transaction():
        conn.execute(text, prepare=False)


def _install(conn: psycopg.Connection[Any], text: str) -> list[str]:
    with translated(), conn.transaction(), conn.cursor(row_factory=tuple_row) as cursor:
        cursor.execute(text, prepare=False)
        applied = "select name from earmark_private.migrations where applied_at = now() order by number"
        return [name for (name,) in cursor.execute(applied, prepare=False)]


def migrate(
    conn: psycopg.Connection[Any], *, root: Path = sources.ROOT, lock_timeout: timedelta = LOCK_TIMEOUT
) -> list[str]:
    """Install or upgrade, wholly or not at all, and return the names of the migrations that this applied.

    On a connection that is in a transaction, the install becomes part of it. Calls then have no gate to
    wait at, so an upgrade succeeds only at a time when none comes.
    """
    if conn.info.transaction_status != TransactionStatus.IDLE:
        return _install(conn, script(root=root, lock_timeout=lock_timeout))
    install = script(root=root, lock_timeout=lock_timeout, tidy_follows=True)
    _run(conn, gate_script(root=root))
    try:
        return _install(conn, install)
    except BaseException:
        if not conn.closed:
            _run(conn, _transaction(root, "Takes the gate away.", _GATE, [], "earmark_take_down_gate()"))
        raise
    finally:
        if not conn.closed:
            _run(conn, _tidy_script(root))


def uninstall(conn: psycopg.Connection[Any]) -> str:
    """Remove Earmark and all its data, unless an object outside its schemas depends on it.

    Returns what is left to do by hand, which is usually nothing.
    """
    warnings: list[str] = []

    def collect(notice: psycopg.errors.Diagnostic) -> None:
        warnings.append(notice.message_primary or "")

    conn.add_notice_handler(collect)
    try:
        _run(conn, sources.read("install/uninstall.sql"))
    finally:
        conn.remove_notice_handler(collect)
    return " ".join(warnings)
