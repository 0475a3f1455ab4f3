"""The Node example of docs/hosting.md, as written."""

import os
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from releases import REPOSITORY


@pytest.mark.slow
def test_a_call_from_node_commits_and_rolls_back_with_the_applications_own_row(cluster, conn, tmp_path):
    assert shutil.which("npm"), "this test needs Node and npm on PATH"
    page = MarkdownIt().parse((REPOSITORY / "docs/hosting.md").read_text(encoding="utf-8"))
    blocks = {token.info: token.content for token in reversed(page) if token.type == "fence"}
    conn.execute(blocks["sql"])
    project = shutil.copytree(REPOSITORY / "tests/node", tmp_path / "node")
    (project / "example.mjs").write_text(blocks["js"])
    subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"], cwd=project, check=True)

    environment = os.environ | cluster.environment(conn.info.dbname, conn.info.user)
    printed = subprocess.check_output(["node", "example.mjs"], cwd=project, env=environment, text=True)

    assert printed == blocks["text"]
    kept = "select order_id from earmark.orders union all select order_id from trade_notes"
    assert conn.execute(kept).fetchall() == [("kept",), ("kept",)]
