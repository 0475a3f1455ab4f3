"""`earmark status`."""

import json
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from decimal import Decimal
from itertools import groupby
from typing import Annotated

import typer
from rich.table import Table
from rich.text import Text

from earmark import Earmark, HealthCheck, Incident, Metric
from earmark.tools.cli._shared import Dsn, connect, console, safe
from earmark.tools.prometheus import exposition

_STYLES = {"ok": "green", "warning": "yellow", "critical": "bold red"}
_INCIDENTS_SHOWN = 10


def command(
    dsn: Dsn = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    prometheus: Annotated[bool, typer.Option("--prometheus", help="Print Prometheus's text format.")] = False,
) -> None:
    """Show the health checks and the metrics. The exit code is 1 if a check is not ok."""
    if as_json and prometheus:
        raise typer.BadParameter("give --json or --prometheus, not both")
    with connect(dsn) as conn:
        earmark = Earmark(conn)
        health, metrics = earmark.health(), earmark.metrics()
        incidents = earmark.open_incidents(limit=_INCIDENTS_SHOWN)
    healthy = all(check.verdict == "ok" for check in health)
    if as_json:
        report = {"ok": healthy, "health": [*map(asdict, health)], "metrics": [*map(asdict, metrics)]}
        print(json.dumps(report, indent=2, default=_number))
    elif prometheus:
        _print_exposition(health, metrics)
    else:
        _print_health(health)
        _print_metrics(metrics)
        _print_what_to_do(health, incidents)
    raise typer.Exit(0 if healthy else 1)


def _number(value: Decimal) -> int | float:
    return int(value) if value == int(value) else float(value)


def _print_exposition(health: Sequence[HealthCheck], metrics: Sequence[Metric]) -> None:
    # The format is UTF-8 in any locale, and people read it in terminals too.
    health = [replace(check, subject=safe(check.subject).plain) for check in health]
    metrics = [
        replace(metric, labels={name: safe(value).plain for name, value in metric.labels.items()})
        for metric in metrics
    ]
    sys.stdout.buffer.write(exposition(health, metrics, time.time()).encode())


def _name(check: HealthCheck) -> str:
    return f"{check.check_name} ({check.subject})" if check.subject else check.check_name


def _table(*headings: str) -> Table:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    return table


def _print_health(health: Sequence[HealthCheck]) -> None:
    table = _table("Check", "Verdict", "Figure")
    for check in health:
        verdict = Text(check.verdict, _STYLES[check.verdict])
        table.add_row(safe(_name(check)), verdict, f"{check.figure:,f} {check.unit}")
    console.print(table, "")


def _print_metrics(metrics: Sequence[Metric]) -> None:
    table = _table("Metric", "Value")
    for name, family in groupby(metrics, lambda metric: metric.metric):
        values = (" ".join([*metric.labels.values(), f"{metric.value:,f}"]) for metric in family)
        table.add_row(name, safe(", ".join(values)))
    console.print(table, "")


def _print_what_to_do(health: Sequence[HealthCheck], incidents: Sequence[Incident]) -> None:
    troubles = [check for check in health if check.verdict != "ok"]
    for check in troubles:
        console.print(safe(f"{_name(check)}:", _STYLES[check.verdict]), safe(check.advice), soft_wrap=True)
    for incident in incidents:
        owner = ", ".join(filter(None, [incident.account_id, incident.order_id, incident.saga_id]))
        line = f"Incident {incident.incident_id}, {incident.kind} ({owner}): {incident.detail}"
        console.print(safe(line), soft_wrap=True)
    if not troubles:
        console.print("Every check is ok.", style="green")
