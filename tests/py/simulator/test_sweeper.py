"""A run ends when nobody has work, so the sweeper must know when it may have missed some."""

from random import Random

from earmark.tools.simulator.clock import Clock
from earmark.tools.simulator.faults import Faults, Injector
from earmark.tools.simulator.processes import Seat, Sweeper
from earmark.tools.simulator.recorder import Journal, RecordingConnection, RecordingEarmark


def test_it_comes_again_for_work_that_was_not_committed_when_it_swept(scratch):
    dsn, journal = scratch(), Journal()
    with (
        RecordingConnection.connect(dsn, autocommit=True) as own,
        RecordingConnection.connect(dsn, autocommit=True) as other,
    ):
        own.record_in(journal)
        other.record_in(journal)
        sweeper = Sweeper(Seat(RecordingEarmark(own), Injector(Faults(0, 0), Random(0), None), Clock()))
        with other.transaction():
            RecordingEarmark(other).open_account("ann", 10)
            sweeper.act()
        assert sweeper.due() is not None
        sweeper.act()
        assert sweeper.due() is None
