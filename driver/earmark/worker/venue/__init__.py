"""The adapter kit: implement ``Venue``, and ``earmark worker`` does the rest."""

from earmark.worker import TryAgain
from earmark.worker.venue.books import Books
from earmark.worker.venue.commands import Amend, AmendStop, Cancel, Command, Submit, SubmitAmount, SubmitStop
from earmark.worker.venue.handler import VenueHandler
from earmark.worker.venue.protocol import Venue
from earmark.worker.venue.reports import (
    Accepted,
    Amended,
    AmendRejected,
    Cancelled,
    CancelRejected,
    Correction,
    Fill,
    Rejected,
    Report,
    Status,
    Unreadable,
)

__all__ = [
    "Accepted",
    "Amend",
    "AmendRejected",
    "AmendStop",
    "Amended",
    "Books",
    "Cancel",
    "CancelRejected",
    "Cancelled",
    "Command",
    "Correction",
    "Fill",
    "Rejected",
    "Report",
    "Status",
    "Submit",
    "SubmitAmount",
    "SubmitStop",
    "TryAgain",
    "Unreadable",
    "Venue",
    "VenueHandler",
]
