"""CI must not pass because a test did not run."""

import os
import subprocess
import sys

import pytest

from releases import REPOSITORY

SKIPS = {
    "test_body.py": "import pytest\ndef test(): pytest.skip('the server has no pg_cron')",
    "test_module.py": "import pytest\npytest.importorskip('absent_package')",
    "test_data.py": "def test(shared_data): pass",
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variables", "code", "summary"),
    [
        ({}, 0, "3 skipped"),
        ({"CI": "true"}, 1, "1 failed, 2 errors"),
        ({"CI": "true", "EXCUSED": "pg_cron absent_package"}, 1, "2 skipped, 1 error"),
    ],
)
def test_in_ci_a_skip_fails_unless_it_is_excused(tmp_path, variables, code, summary):
    folder = tmp_path / "checkout/tests/py"
    folder.mkdir(parents=True)
    for name, text in (SKIPS | {"conftest.py": (REPOSITORY / "tests/py/conftest.py").read_text()}).items():
        (folder / name).write_text(text)
    environment = {name: value for name, value in os.environ.items() if name not in ("CI", "EXCUSED")}
    environment["PYTHONPATH"] += f"{os.pathsep}{REPOSITORY / 'tests/py'}"
    command = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"]
    done = subprocess.run(command, cwd=folder, env=environment | variables, capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[-1].split(" in ")[0]) == (code, summary), done.stdout
