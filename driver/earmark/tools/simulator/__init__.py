"""A seeded venue, crashes at named boundaries, and an auditor, around the real worker and database."""

from earmark.tools.simulator.faults import BOUNDARIES, Faults
from earmark.tools.simulator.options import Options, Turn
from earmark.tools.simulator.simulator import Result, Simulator

__all__ = ["BOUNDARIES", "Faults", "Options", "Result", "Simulator", "Turn"]
