"""Health checks, metrics, and making a restored copy safe."""

from dataclasses import dataclass
from decimal import Decimal

from earmark.client.methods import function, many, nothing, view

__all__ = ["HealthCheck", "Metric"]


@dataclass(frozen=True, slots=True)
class HealthCheck:
    """A row of `earmark.health`. `verdict` is `ok`, `warning` or `critical`."""

    check_name: str
    subject: str | None
    verdict: str
    figure: Decimal
    unit: str
    advice: str | None


@dataclass(frozen=True, slots=True)
class Metric:
    """A row of `earmark.metrics`."""

    metric: str
    labels: dict[str, str]
    value: Decimal
    description: str


class HealthMethods:
    """Health checks, metrics, and making a restored copy safe."""

    @view("health", many(HealthCheck), order_by="check_name, subject")
    def health(self, check_name: str | None = None, subject: str | None = None) -> None:
        """Run the health checks."""

    @view("metrics", many(Metric), order_by="metric, labels")
    def metrics(self, metric: str | None = None) -> None:
        """Read the metrics."""

    @function(nothing)
    def pause_after_restore(self, note: str) -> None:
        """Pause every channel of a restored copy, and count its unclaimed messages as possibly sent."""
