import subprocess
import sys
from pathlib import Path

import pytest

from earmark.tools.cluster import Cluster
from scripts import pgtap

REPOSITORY = Path(__file__).resolve().parents[3]
FILE = "begin; select plan(1); select has_view('earmark', '{}', ''); select finish(); rollback;"


@pytest.mark.slow
@pytest.mark.parametrize(("view", "code", "verdict"), [("orders", 0, "PASS"), ("absent", 1, "FAIL")])
def test_a_file_runs_on_the_private_cluster_and_decides_the_exit_code(
    needs_pgtap, tmp_path, view, code, verdict
):
    (tmp_path / "one.sql").write_text(FILE.format(view))
    command = [sys.executable, "-m", "scripts.pgtap", tmp_path]
    finished = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert finished.returncode == code, finished.stderr
    assert "Tests=1," in finished.stdout and f"Result: {verdict}" in finished.stdout


@pytest.mark.slow
def test_a_server_without_pgtap_is_a_failure(monkeypatch):
    monkeypatch.setattr(Cluster, "has_extension", lambda *_: False)
    with pytest.raises(SystemExit, match="has no pgtap extension"):
        pgtap.main([])
