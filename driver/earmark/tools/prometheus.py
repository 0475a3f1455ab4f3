"""Health and metrics in Prometheus's text format."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import groupby
from operator import attrgetter

from earmark.client.api.health import HealthCheck, Metric

_LEVELS = {"ok": 0, "warning": 1, "critical": 2}
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})


def exposition(health: Sequence[HealthCheck], metrics: Iterable[Metric], read_at: float) -> str:
    """Write every figure as a gauge. `read_at`, a Unix time, lets a rule notice a stale file."""
    read = Metric("status_timestamp_seconds", {}, Decimal(int(read_at)), "When these figures were read.")
    name = attrgetter("metric")
    gauges = sorted([*_health_gauges(health), *metrics, read], key=name)
    return "".join(line for _, family in groupby(gauges, name) for line in _family(list(family)))


def _health_gauges(health: Sequence[HealthCheck]) -> Iterator[Metric]:
    for check in health:
        labels = {"check": check.check_name} | ({"subject": check.subject} if check.subject else {})
        level = Decimal(_LEVELS[check.verdict])
        yield Metric("health_verdict", labels, level, "0 is ok, 1 a warning and 2 critical.")
        yield Metric("health_figure", labels | {"unit": check.unit}, check.figure, "What a check measured.")


def _family(gauges: Sequence[Metric]) -> Iterator[str]:
    name = f"earmark_{gauges[0].metric}"
    yield f"# HELP {name} {gauges[0].description}\n"
    yield f"# TYPE {name} gauge\n"
    for gauge in gauges:
        yield f"{name}{_labels(gauge.labels)} {gauge.value:f}\n"


def _labels(labels: Mapping[str, str]) -> str:
    pairs = ",".join(f'{name}="{value.translate(_ESCAPES)}"' for name, value in labels.items())
    return f"{{{pairs}}}" if pairs else ""
