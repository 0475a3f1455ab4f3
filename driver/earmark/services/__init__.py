"""Plain functions as a saga's participants and as subscribers to events, for `earmark worker` to run."""

from earmark.services.participant import Participant, Step, StepFailed
from earmark.services.subscriber import Event, Publish, Subscriber

__all__ = ["Event", "Participant", "Publish", "Step", "StepFailed", "Subscriber"]
