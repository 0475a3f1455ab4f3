from pathlib import Path

import pytest

import releases


@pytest.fixture(scope="session")
def baseline(tmp_path_factory):
    """The folder of the last release, whose commit the file `baseline` names."""
    commit = Path(__file__).with_name("baseline").read_text(encoding="utf-8-sig").strip()
    return releases.of_commit(commit, tmp_path_factory.mktemp("releases") / "baseline")


@pytest.fixture(scope="session")
def baseline_template(cluster, cli, baseline):
    dsn = cluster.create_database("baseline")
    done = cli("migrate", "--dsn", dsn, env={"PYTHONPATH": str(baseline / "driver")})
    assert done.returncode == 0, done.stderr
    return "baseline"


@pytest.fixture
def old_dsn(cluster, baseline_template):
    """A fresh database of the last release, as its owner."""
    yield cluster.create_database("old", template=baseline_template)
    cluster.drop_database("old")
