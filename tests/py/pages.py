"""Finds and runs the examples of a page. docs/test_examples.py says how a page marks them."""

import doctest
import io
import os
import re
import subprocess
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass

import psycopg
from markdown_it import MarkdownIt
from psycopg.conninfo import conninfo_to_dict

from earmark.tools.cluster import SUPERUSER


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
