"""The adapter kit: implement ``Venue``, and ``earmark worker`` does the rest."""

from earmark.venue.books import Books
from earmark.venue.commands import Amend, Cancel, Command, Submit
from earmark.venue.handler import VenueHandler
from earmark.venue.protocol import Venue
from earmark.venue.reports import (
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
from earmark.worker import TryAgain

__all__ = [
    "Accepted",
    "Amend",
    "AmendRejected",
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
    "TryAgain",
    "Unreadable",
    "Venue",
    "VenueHandler",
]
