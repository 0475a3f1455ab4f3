"""Put each one-line fault of tests/mutants in a copy of the project, and show which test catches it.

Arguments, if any, are words: only the mutants whose name has one of them run.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from queue import SimpleQueue

from earmark.errors import EarmarkError
from earmark.tools.cluster import Cluster
from scripts import pgtap

REPOSITORY = Path(__file__).resolve().parents[1]
PGTAP = "tests/pgtap"
COPIED = ("driver", "examples", "scripts", "sql", "tests")
# A failure that names no test, such as SQL that does not install, catches nothing.
FAILED_TEST = re.compile(r"^FAILED (\S+)|^(\S+\.sql) +\(Wstat", re.MULTILINE)


@dataclass(frozen=True)
class Mutant:
    name: str
    file: str
    right: str
    wrong: str
    tests: str

    def mutated(self, root: Path) -> str:
        text = (root / self.file).read_text()
        if text.count(self.right) != 1:
            sys.exit(
                f"{self.name}: {self.file} must have {self.right!r} once, not {text.count(self.right)} times"
            )
        return text.replace(self.right, self.wrong)


def run_pgtap(cluster: Cluster, root: Path, tests: list[str]) -> subprocess.CompletedProcess[str]:
    pgtap.prepare(cluster, root / "sql")
    command = pgtap.command(cluster, [Path(name) for name in tests])
    environment = cluster.environment(pgtap.DATABASE)
    run = subprocess.run(
        command, cwd=REPOSITORY, env=environment, capture_output=True, text=True, check=False
    )
    cluster.drop_database(pgtap.DATABASE)
    return run


def run_pytest(root: Path, tests: list[str]) -> subprocess.CompletedProcess[str]:
    shutil.copy(REPOSITORY / "pyproject.toml", root)
    (root / ".git").symlink_to(REPOSITORY / ".git")  # The last release is read from it.
    command = [sys.executable, "-m", "pytest", "-qx", *tests]
    environment = {**os.environ, "PYTHONPATH": str(root / "driver")}
    return subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True, check=False)


def failing_tests(idle: SimpleQueue[Cluster], tests: list[str], mutant: Mutant | None = None) -> list[str]:
    is_pgtap = tests[0].startswith(PGTAP)
    cluster = idle.get()
    try:
        with tempfile.TemporaryDirectory(prefix="earmark-mutant-") as folder:
            root = Path(folder)
            for name in ["sql"] if is_pgtap else COPIED:
                shutil.copytree(REPOSITORY / name, root / name, ignore=shutil.ignore_patterns("node_modules"))
            if mutant:
                (root / mutant.file).write_text(mutant.mutated(root))
            run = run_pgtap(cluster, root, tests) if is_pgtap else run_pytest(root, tests)
    except EarmarkError as error:
        sys.exit(f"{mutant.name if mutant else tests}: the SQL does not install\n{error}")
    finally:
        idle.put(cluster)
    failed = [python or sql for python, sql in FAILED_TEST.findall(run.stdout)]
    if run.returncode and not failed:
        sys.exit(f"{mutant.name if mutant else tests}: the tests could not run\n{run.stdout}{run.stderr}")
    return failed


def main(words: list[str]) -> int:
    catalogues = [tomllib.loads(path.read_text()) for path in sorted(REPOSITORY.glob("tests/mutants/*.toml"))]
    mutants = [Mutant(**entry) for catalogue in catalogues for entry in catalogue["mutant"]]
    mutants = [mutant for mutant in mutants if not words or any(word in mutant.name for word in words)]
    if not mutants:
        sys.exit(f"no mutant's name has any of {words}")
    for mutant in mutants:  # So that a quote that is out of date is found before the minutes of tests.
        mutant.mutated(REPOSITORY)
    survivors = 0
    idle: SimpleQueue[Cluster] = SimpleQueue()
    with Cluster() as one, Cluster() as another, ThreadPoolExecutor(2) as pool:
        idle.put(one)
        idle.put(another)
        tests = sorted({mutant.tests for mutant in mutants})
        suites = [list(suite) for _, suite in groupby(tests, lambda each: each.startswith(PGTAP))]
        for failed in pool.map(lambda suite: failing_tests(idle, suite), suites):
            if failed:
                sys.exit(f"{failed[0]} fails with no mutant, and so proves nothing")
        results = pool.map(lambda mutant: failing_tests(idle, [mutant.tests], mutant), mutants)
        for mutant, failed in zip(mutants, results, strict=True):
            survivors += not failed
            more = f" and {len(failed) - 1} more" if len(failed) > 1 else ""
            print(f"{mutant.name:<51} {failed[0] + more if failed else 'SURVIVED'}", flush=True)
    print(f"mutants: {len(mutants) - survivors} passed, {survivors} failed")
    return 1 if survivors else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
