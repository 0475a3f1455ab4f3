"""Runs the examples of README.md and docs/.

A page's blocks run in order, in a scratch folder, on a cluster of the page's own. Its database has Earmark,
and pg_cron where the server has it. The PG* variables point there, as the owner: `psycopg.connect()` works.

- A `sql` block is one psql session that stops at an error.
- The `python` blocks of a page share their variables.
- An `sh` block runs only if `<!-- run -->` stands before it. `earmark` and `psql` are on its PATH.
- `<!-- not run: the reason -->` before a block opts it out.
- `<!-- fails -->` before a block says that it must fail. The error is part of its output.
- `<!-- as superuser -->` before a `sql` or `sh` block runs it as one.
- An `output` block states what the block before it prints. Spacing is ignored, and `...` matches anything.
"""

import doctest
import io
import os
import re
import subprocess
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import psycopg
import pytest
from markdown_it import MarkdownIt
from psycopg.conninfo import conninfo_to_dict

from earmark.cluster import SUPERUSER, Cluster

REPOSITORY = Path(__file__).resolve().parents[3]
PAGES = [*REPOSITORY.glob("README.md"), *sorted(REPOSITORY.glob("docs/**/*.md"))]


@dataclass
class Example:
    line: int
    language: str
    code: str
    notes: list[str]
    expected: str | None = None

    @property
    def runs(self):
        wanted = self.language in ("sql", "python") or (self.language == "sh" and "run" in self.notes)
        return wanted and not any(note.startswith("not run: ") for note in self.notes)


def examples_in(markdown):
    blocks, notes = [], []
    for token in MarkdownIt().parse(markdown):
        if token.type == "html_block":
            notes += re.findall(r"<!--\s*(.*?)\s*-->", token.content, re.DOTALL)
            continue
        if token.type == "fence" and token.info == "output":
            blocks[-1].expected = token.content
        elif token.type == "fence":
            blocks.append(Example(token.map[0] + 1, token.info.strip(), token.content, notes))
        notes = []
    return [block for block in blocks if block.runs]


def run_python(example, namespace):
    with redirect_stdout(io.StringIO()) as printed:
        try:
            exec(compile("\n" * example.line + example.code, "<page>", "exec"), namespace)
        except Exception as error:
            return True, f"{printed.getvalue()}{type(error).__name__}: {error}\n"
    return False, printed.getvalue()


def run_program(example):
    programs = {"sql": ["psql", "-X", "-q", "-v", "ON_ERROR_STOP=1"], "sh": ["bash", "-e", "-o", "pipefail"]}
    finished = subprocess.run(
        programs[example.language],
        input=example.code,
        env=os.environ | ({"PGUSER": SUPERUSER} if "as superuser" in example.notes else {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    return finished.returncode != 0, finished.stdout


def check(examples):
    namespace = {"__name__": "__main__"}
    try:
        for example in examples:
            failed, output = (
                run_python(example, namespace) if example.language == "python" else run_program(example)
            )
            where = f"the block at line {example.line} printed:\n{output}"
            assert failed == ("fails" in example.notes), where
            if example.expected is not None:
                flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
                assert doctest.OutputChecker().check_output(example.expected, output, flags), where
    finally:
        for value in namespace.values():
            if isinstance(value, psycopg.Connection):
                value.close()


def point_at(cluster, dsn, monkeypatch, folder):
    variables = {"host": "PGHOST", "port": "PGPORT", "dbname": "PGDATABASE", "user": "PGUSER"}
    for key, value in conninfo_to_dict(dsn).items():
        monkeypatch.setenv(variables[key], value)
    command = folder / "earmark"
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m earmark "$@"\n')
    command.chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([str(folder), str(cluster.bin), os.environ["PATH"]]))
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.chdir(folder)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples_in(page.read_text(encoding="utf-8"))],
    ids=lambda page: page.name,
)
def test_a_pages_examples_run_as_written(page, monkeypatch, tmp_path):
    examples = examples_in(page.read_text(encoding="utf-8"))
    with Cluster(cron_database="app") as cluster:
        dsn = cluster.create_database("app", install=True)
        if cluster.has_extension("pg_cron"):
            cluster.enable_cron()
        elif any(re.search(r"schedule_sweep|cron", example.code) for example in examples):
            pytest.skip("the page's examples use pg_cron, which this server lacks")
        point_at(cluster, dsn, monkeypatch, tmp_path)
        check(examples)


@pytest.mark.parametrize(
    "markdown",
    [
        "```sql\nselect 1 / 0;\n```",
        "```python\nprint(1)\n```\n```output\n2\n```",
        "<!-- fails -->\n```sql\nselect 1;\n```",
        "<!-- run -->\n```sh\nfalse | true\n```",
    ],
)
def test_a_wrong_example_is_noticed(markdown, cluster, empty_dsn, monkeypatch, tmp_path):
    point_at(cluster, empty_dsn, monkeypatch, tmp_path)
    with pytest.raises(AssertionError, match="the block at line"):
        check(examples_in(markdown))


def test_opting_out_covers_one_block_only():
    page = "<!-- not run: needs a key -->\n```sql\nfirst\n```\n\n```sql\nsecond\n```"
    assert [example.code for example in examples_in(page)] == ["second\n"]
