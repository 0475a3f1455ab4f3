"""`earmark status`."""

import json
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from decimal import Decimal
from itertools import groupby
from typing import Annotated, TypeVar

import psycopg
import typer
from rich.text import Text

from earmark import Earmark, HealthCheck, Metric
from earmark.client.sessions import Row
from earmark.tools.cli import incidents
from earmark.tools.cli._listing import Filters, table
from earmark.tools.cli._shared import Dsn, complain, connect, console, describe, safe
from earmark.tools.prometheus import exposition

T = TypeVar("T")
_STYLES = {"ok": "green", "warning": "yellow", "critical": "bold red"}
_INCIDENTS_SHOWN = 10


def command(
    dsn: Dsn = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    prometheus: Annotated[bool, typer.Option("--prometheus", help="Print Prometheus's text format.")] = False,
) -> None:
    """Show what is wrong, the health checks and the metrics. The exit code is 1 if a check is not ok."""
    if as_json and prometheus:
        raise typer.BadParameter("give --json or --prometheus, not both")
    with connect(dsn) as conn:
        earmark = Earmark(conn)
        health, now = earmark.health(), earmark.clock()
        metrics = _unless_a_node_is_down("metrics", earmark.metrics)
        opened = _unless_a_node_is_down(
            "incidents", lambda: incidents.open_ones(earmark, Filters(), _INCIDENTS_SHOWN + 1)
        )
    healthy = all(check.verdict == "ok" for check in health)
    if as_json:
        report = {"ok": healthy, "health": [*map(asdict, health)], "metrics": [*map(asdict, metrics)]}
        print(json.dumps(report, indent=2, default=_number))
    elif prometheus:
        _print_exposition(health, metrics)
    else:
        if not healthy:
            _print_what_is_wrong(health, opened, now)
        _print_health(health)
        _print_metrics(metrics)
        if healthy:
            console.print("Every check is ok.", style="green")
    raise typer.Exit(0 if healthy else 1)


def _unless_a_node_is_down(what: str, read: Callable[[], list[T]]) -> list[T]:
    """That is when the health checks are needed most, and one of them names the node."""
    try:
        return read()
    except (
        psycopg.errors.ConnectionFailure,
        psycopg.errors.SqlclientUnableToEstablishSqlconnection,
    ) as error:
        complain(f"The {what} are left out: {describe(error)}")
        return []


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


def _print_what_is_wrong(health: Sequence[HealthCheck], opened: Sequence[Row], now: datetime) -> None:
    troubles = [check for check in health if check.verdict != "ok"]
    for check in sorted(troubles, key=lambda check: check.verdict != "critical"):
        name = safe(f"{check.verdict}: {_name(check)}:", _STYLES[check.verdict])
        console.print(name, safe(check.advice), soft_wrap=True)
    incidents.draw(opened[:_INCIDENTS_SHOWN], now)
    if len(opened) > _INCIDENTS_SHOWN:
        console.print('"earmark incidents" lists the other incidents.')
    console.print()


def _print_health(health: Sequence[HealthCheck]) -> None:
    drawn = table("Check", "Verdict", "Figure")
    for check in health:
        verdict = Text(check.verdict, _STYLES[check.verdict])
        drawn.add_row(safe(_name(check)), verdict, f"{check.figure:,f} {check.unit}")
    console.print(drawn, "")


def _print_metrics(metrics: Sequence[Metric]) -> None:
    drawn = table("Metric", "Value")
    for name, family in groupby(metrics, lambda metric: metric.metric):
        values = (" ".join([*metric.labels.values(), f"{metric.value:,f}"]) for metric in family)
        drawn.add_row(name, safe(", ".join(values)))
    console.print(drawn, "")
