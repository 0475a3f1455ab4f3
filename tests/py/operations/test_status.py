import json
import re
import shutil
import subprocess
import unicodedata
from datetime import timedelta
from pathlib import Path

import pytest
import yaml

from earmark.schema import sources
from operations.scenes import buy, fail_a_cost, fail_a_paper_order, unmatched_fill, wait

RULES = Path(__file__).resolve().parents[3] / "deploy" / "prometheus-rules.yml"
AWKWARD = 'a"b\\c [red]\u202e\u2028é'


@pytest.fixture
def promtool():
    if not shutil.which("promtool"):
        pytest.skip("promtool is not on PATH: .ci/steps/prometheus.sh fetches it and runs this test")

    def run(*arguments, stdin=None):
        done = subprocess.run(["promtool", *arguments], input=stdin, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def test_a_healthy_database_exits_0(cli, dsn):
    done = cli("status", "--dsn", dsn)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "Every check is ok.")


def test_a_person_is_told_what_is_wrong_and_what_to_do(cli, dsn, shop):
    buy(shop)
    unmatched_fill(shop)
    wait(shop, 90)
    done = cli("status", "--dsn", dsn)
    words = " ".join(done.stdout.split())
    assert done.returncode == 1
    assert words.startswith("critical: ")
    assert "unclaimed_messages (exchange) critical 90 seconds" in words
    assert "orders accepted 1," in words
    assert 'Start one with "earmark worker"' in words
    assert words.index("unknown_order (ann, ghost)") < words.index("Verdict")


def test_json_has_the_rows_of_both_views_with_numbers_as_numbers(cli, dsn, shop):
    buy(shop)
    wait(shop, 1.5)
    report = json.loads(cli("status", "--json", "--dsn", dsn).stdout)
    assert report["ok"] is False
    assert len(report["health"]) == len(shop.health())
    values = {(row["metric"], *row["labels"].values()): row["value"] for row in report["metrics"]}
    assert (values["orders", "accepted"], values["oldest_order_age_seconds", "accepted"]) == (1, 1.5)


def test_prometheus_gets_verdicts_figures_and_escaped_labels(cli, dsn, shop):
    shop.create_channel('a"b\\c', "participant")
    buy(shop)
    wait(shop, 90)
    assert {
        'earmark_health_verdict{check="unclaimed_messages",subject="exchange"} 2',
        'earmark_health_figure{check="unclaimed_messages",subject="exchange",unit="seconds"} 90',
        'earmark_health_verdict{check="overdue_deadlines"} 0',
        'earmark_orders{state="accepted"} 1',
        r'earmark_outbox_depth{channel="a\"b\\c"} 0',
    } <= set(cli("status", "--prometheus", "--dsn", dsn).stdout.splitlines())


@pytest.mark.parametrize("form", [[], ["--json"], ["--prometheus"]])
def test_stored_text_cannot_drive_the_terminal(cli, dsn, shop, conn, form):
    shop.create_channel(AWKWARD, "participant")
    shop.pause_channel(AWKWARD)
    unmatched_fill(shop, AWKWARD)
    conn.execute("update earmark_private.incidents set detail = %s", ["\x1b]0;title\x07\x9b2J"])
    printed = cli("status", *form, "--dsn", dsn).stdout
    assert "[red]" in printed
    assert {char for char in printed if unicodedata.category(char) in ("Cc", "Cf", "Zl")} == {"\n"}


def test_two_forms_at_once_are_refused(cli):
    done = cli("status", "--json", "--prometheus")
    assert done.returncode == 2 and "not both" in done.stderr


def rules():
    return yaml.safe_load(RULES.read_text())["groups"][0]["rules"]


def test_every_check_has_an_alert_rule(earmark):
    session = {"day": "2030-01-07", "opens_at": "2030-01-07T14:30:00Z", "closes_at": "2030-01-07T21:00:00Z"}
    earmark.set_sessions("XNYS", [session])
    earmark.set_instrument("ACME", "XNYS")
    watched = {rule["expr"].split('"')[1] for rule in rules() if "check=" in rule["expr"]}
    of_a_router = re.findall(r"null::integer, '(\w+)'", (sources.ROOT / "router/health.sql").read_text())
    assert watched == {check.check_name for check in earmark.health()} | set(of_a_router)


def test_promtool_accepts_the_output(promtool, cli, dsn, shop):
    shop.create_channel(AWKWARD, "participant")
    unmatched_fill(shop)
    promtool("check", "metrics", stdin=cli("status", "--prometheus", "--dsn", dsn).stdout)


def test_promtool_fires_the_rules_that_real_output_calls_for(promtool, cli, dsn, shop, conn, tmp_path):
    def case(firing):
        lines = cli("status", "--prometheus", "--dsn", dsn).stdout.splitlines()
        series = dict(line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        values = {name: f"{value}+0x20" for name, value in series.items()}
        values["earmark_status_timestamp_seconds"] = "0+60x20"
        return expecting(firing, values)

    def expecting(firing, values):
        samples = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing]
        query = 'max by (alertname) (ALERTS{alertstate="firing"})'
        return {
            "interval": "1m",
            "input_series": [{"series": name, "values": value} for name, value in values.items()],
            "promql_expr_test": [{"expr": query, "eval_time": "20m", "exp_samples": samples}],
        }

    # This database has no pg_cron and is no router, so these verdicts are given.
    given = {
        "EarmarkSweepJobFaulty": "sweep_job",
        "EarmarkNodeUnreachable": "node_unreachable",
        "EarmarkNodesDiffer": "nodes_differ",
        "EarmarkSplitUnfinished": "split_unfinished",
    }
    now = shop.clock()
    shop.set_clock(None)
    cases = [case([]), expecting(["EarmarkStatusMissing"], {})]
    cases.append(expecting(["EarmarkStatusMissing"], {"earmark_status_timestamp_seconds": "0+0x20"}))
    shop.set_clock(now)
    shop.configure("failures_before_incident", 1)
    shop.configure("health_snapshot_age", 1)
    fail_a_paper_order(shop, conn)
    fail_a_cost(shop, conn)
    with conn.connect(dsn) as old:
        old.execute("select pg_current_xact_id()")
        buy(shop)
        shop.fail_message(shop.claim_messages("exchange")[0].message_id, "HTTP 503")
        unmatched_fill(shop)
        shop.pause_channel("paper")
        shop.halt("h1", "news pending", symbol="BOLT")
        shop.set_sessions(
            "XNYS", [{"day": now.date(), "opens_at": now, "closes_at": now + timedelta(hours=1)}]
        )
        shop.set_instrument("BOLT", "XNYS")
        wait(shop, 600)
        cases.append(case({rule["alert"] for rule in rules()} - {"EarmarkStatusMissing", *given}))
    for alert, check in given.items():
        values = {f'earmark_health_verdict{{check="{check}"}}': "1+0x20"}
        cases.append(expecting([alert], values | {"earmark_status_timestamp_seconds": "0+60x20"}))
    (tmp_path / "cases.yml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": cases}))
    promtool("test", "rules", tmp_path / "cases.yml")
