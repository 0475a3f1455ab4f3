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

import re
from pathlib import Path

import pytest

from earmark.tools.cluster import Cluster
from pages import check, examples_in, point_at

REPOSITORY = Path(__file__).resolve().parents[3]
PAGES = [*REPOSITORY.glob("README.md"), *sorted(REPOSITORY.glob("docs/**/*.md"))]
# Its commands need their faults, which operations/test_runbook.py stages.
PAGES.remove(REPOSITORY / "docs/runbook.md")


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
