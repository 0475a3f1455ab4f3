"""What pip installs works away from the checkout."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[3]


def wheel(folder):
    """Build it from the source distribution, so that both are tried."""
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "-o", folder, REPOSITORY], check=True)
    return next(folder.glob("pg_earmark-*.whl"))


def git_url(folder):
    """Commit the files as they are now, which may differ from HEAD."""
    shutil.copytree(REPOSITORY, folder, ignore=shutil.ignore_patterns(".*", "__pycache__", "node_modules"))
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Everything"]):
        subprocess.run([*git, *step], check=True)
    return f"git+{folder.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_package_has_the_command_the_sql_and_its_types(cli, empty_dsn, tmp_path, source):
    def run(program, *arguments):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        command = [tmp_path / "venv/bin" / program, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    venv.create(tmp_path / "venv", with_pip=True)
    run("pip", "install", "-q", "--constraint", REPOSITORY / "requirements.txt", source(tmp_path / "source"))
    shutil.rmtree(tmp_path / "source")

    run("earmark", "migrate", "--dsn", empty_dsn)
    assert "The books are right" in run("earmark", "check", "--dsn", empty_dsn)
    for arguments in (["sql"], ["sql", "--inbox"]):
        assert run("earmark", *arguments) == cli(*arguments).stdout != ""
    assert list(tmp_path.glob("venv/lib/*/site-packages/earmark/py.typed"))
