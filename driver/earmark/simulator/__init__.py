"""A seeded venue, crashes at named boundaries, and an auditor, around the real worker and database."""

from earmark.simulator.faults import BOUNDARIES, Faults
from earmark.simulator.options import Options, Turn
from earmark.simulator.simulator import Result, Simulator

__all__ = ["BOUNDARIES", "Faults", "Options", "Result", "Simulator", "Turn"]
