"""The benchmark's harness, scaled far down. Nothing here depends on how fast anything ran."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

REPOSITORY = Path(__file__).resolve().parents[3]
sys.path.insert(0, str(REPOSITORY))

from bench import copies, report, results, targets  # noqa: E402
from bench.books import BenchError, Books  # noqa: E402
from bench.options import Options  # noqa: E402
from bench.parts import PARTS  # noqa: E402
from bench.parts.instructions import find_obstacle  # noqa: E402


@pytest.mark.parametrize(
    "left_out",
    [
        # These three run under valgrind, or for a fixed time.
        pytest.param({"instructions", "nodes", "stalls"}, marks=pytest.mark.slow, id="most"),
        pytest.param(set(), marks=pytest.mark.soak, id="all"),
    ],
)
def test_a_quick_run_measures_every_row_and_leaves_the_docs_alone(tmp_path, left_out):
    kept, page = tmp_path / "results.json", REPOSITORY / "docs" / "performance.md"
    text = page.read_text()
    command = [sys.executable, "-m", "bench", "--quick", "--json", kept, "--baselines", tmp_path]
    command += ["--only", ",".join(part for part in PARTS if part not in left_out)]
    finished = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, timeout=900)

    assert finished.returncode == 0, finished.stderr[-3000:]
    assert page.read_text() == text
    assert "DBOS and Absurd were not installed" in finished.stdout
    has_tape = (REPOSITORY.parent / "shared" / "data").is_dir()
    for measured in targets.measure(results.read(kept)):
        row = measured.row
        optional = row.against == targets.ENGINES or (row.part == "instructions" and find_obstacle())
        optional = optional or row.part in left_out
        assert optional or bool(measured.pairs) == (has_tape or row.part != "tape"), row
    assert set(json.loads(kept.read_text())["sagas"]["rounds"][0]) == {"small", "history", "unanalysed"}


@pytest.mark.slow
def test_copied_orders_pass_the_audit_and_wrong_books_fail_it(dsn):
    books = Books(dsn, accounts=2, analysed=True)
    with books.conn:
        books.open_accounts()
        copies.add_history(books, 40)
        books.check()
        assert books.value("select count(distinct fill_id) from earmark.fills") == 40
        assert books.value("select count(distinct venue_order_id) from earmark.orders") == 40
        assert books.value("select array_agg(distinct quantity) from earmark.positions") == [1 + 4 * 10]

        books.orders["filled"] += 1
        with pytest.raises(BenchError, match="orders: expected {'filled': 41}, found {'filled': 40}"):
            books.check()
        books.orders["filled"] -= 1
        books.conn.execute("update earmark_private.accounts set spent = spent + 1")
        with pytest.raises(BenchError, match="cash_is_conserved"):
            books.check()


def test_the_page_gets_each_rounds_ratio_to_the_faster_baseline(tmp_path):
    rates = [(1000, 4000, 50, 100), (1200, 4000, 150, 100), (1800, 4000, 50, 150)]
    names = ("gathered", "tpcb", "dbos", "absurd")
    rounds = [{name: {"rate": rate} for name, rate in zip(names, each, strict=True)} for each in rates]
    page = tmp_path / "page.md"
    page.write_text(f"above\n{report.BEGIN}\nstale\n{report.END}\nbelow\n")

    report.publish({"gather": results.PartResult("today", Options(), rounds)}, page)

    text = page.read_text(encoding="utf-8")
    assert text.startswith("above\n") and text.endswith("\nbelow\n") and "stale" not in text
    assert "| ≥ 0.5 × tpcb-like | 0.30 × (0.25 to 0.45) | **no** | 1,200/s | 4,000/s |" in text
    assert "| ≥ 10 × the faster of DBOS and Absurd | 10.0 × (8.00 to 12.0) | yes |" in text
    assert "| Fills in batches | ≥ 3.93 × tpcb-like | not measured |" in text
    assert "1,200" in ElementTree.parse(tmp_path / "page.svg").getroot().itertext()
