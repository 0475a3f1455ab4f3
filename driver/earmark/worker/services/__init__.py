"""Plain functions as a saga's participants and as subscribers to events, for `earmark worker` to run."""

from earmark.worker.services.participant import Participant, Step, StepFailed
from earmark.worker.services.subscriber import Event, Publish, Subscriber

__all__ = ["Event", "Participant", "Publish", "Step", "StepFailed", "Subscriber"]
