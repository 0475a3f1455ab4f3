"""Plain functions as a saga's participants and as subscribers to events, for `earmark worker` to run."""

from earmark.worker.services.json_values import dumps, loads, plain
from earmark.worker.services.participant import Later, Participant, Step, StepFailed
from earmark.worker.services.subscriber import Event, Publish, Subscriber

__all__ = [
    "Event",
    "Later",
    "Participant",
    "Publish",
    "Step",
    "StepFailed",
    "Subscriber",
    "dumps",
    "loads",
    "plain",
]
