"""What a result was measured on."""

import os
import platform
import re
from datetime import UTC, datetime
from pathlib import Path

import psycopg

from bench.books import require
from bench.lab import Lab
from earmark import Earmark

_VERSIONS = (
    'from importlib.metadata import version as v; print(f\'DBOS {v("dbos")}, Absurd {v("absurd-sdk")}\')'
)


def describe(lab: Lab) -> str:
    """One sentence. It raises if the server is not durable, so that the page cannot say so wrongly."""
    with psycopg.connect(lab.cluster.dsn("installed")) as conn:
        for setting in ("fsync", "synchronous_commit", "full_page_writes"):
            require(setting, conn.execute(f"show {setting}").fetchone(), ("on",))
        server = conn.info.server_version
        versions = [f"Earmark {Earmark(conn).version()}", f"PostgreSQL {server // 10000}.{server % 10000}"]
    versions += [f"Python {platform.python_version()}", f"psycopg {psycopg.__version__}"]
    if lab.baselines:
        versions.append(lab.run(lab.baselines / "python", "-c", _VERSIONS).strip())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    hardware = f"{os.cpu_count()} cores of {_processor()}, {memory:.0f} GiB, {platform.system()}"
    return f"{datetime.now(UTC):%Y-%m-%d} on {hardware}; {', '.join(versions)}"


def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", listing.read_text()) if listing.exists() else None
    return named[1] if named else platform.machine()
