"""A span for each step, where OpenTelemetry is installed."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib import import_module
from importlib.util import find_spec

from earmark import Message

_INSTALLED = find_spec("opentelemetry") and find_spec("opentelemetry.trace")
_trace = import_module("opentelemetry.trace") if _INSTALLED else None


def _is_tracing() -> bool:
    """Many packages bring OpenTelemetry with them. It costs nothing until the program sets a provider."""
    return _trace is not None and not isinstance(_trace.get_tracer_provider(), _trace.ProxyTracerProvider)


def span_of(message: Message) -> AbstractContextManager[None]:
    """Run the block in a span that continues the trace in the saga's `context`."""
    return _span_of(message) if _is_tracing() else nullcontext()


@contextmanager
def _span_of(message: Message) -> Iterator[None]:
    from opentelemetry import context, propagate, trace

    payload = message.payload
    headers = {
        name: value for name, value in (payload.get("context") or {}).items() if isinstance(value, str)
    }
    attributes = {
        **{f"earmark.{name}": payload[name] for name in ("saga", "saga_id", "business_id", "step", "phase")},
        "earmark.attempt": message.attempt,
        "messaging.message.id": str(message.message_id),
    }
    # Attached, and not only the span's parent, so that the baggage travels on too.
    token = context.attach(propagate.extract(headers))
    try:
        with trace.get_tracer("earmark").start_as_current_span(
            f"{payload['saga']} {message.kind}", kind=trace.SpanKind.CONSUMER, attributes=attributes
        ):
            yield
    finally:
        context.detach(token)
