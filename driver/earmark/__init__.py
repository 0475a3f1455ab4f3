"""Trading orders and sagas that outlive a transaction. The rules are SQL functions, called from here."""

from earmark import sources as _sources
from earmark.api.accounts import *
from earmark.api.health import *
from earmark.api.operations import *
from earmark.api.orders import *
from earmark.api.outbox import *
from earmark.api.paper import *
from earmark.api.reports import *
from earmark.api.sagas import *
from earmark.client import AsyncEarmark as AsyncEarmark
from earmark.client import Earmark as Earmark
from earmark.errors import *
from earmark.installer import migrate as migrate

__version__ = _sources.version()
