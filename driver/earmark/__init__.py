"""Trading orders and sagas that outlive a transaction. The rules are SQL functions, called from here."""

from earmark import _moved
from earmark.client import AsyncEarmark as AsyncEarmark
from earmark.client import Earmark as Earmark
from earmark.client.api.accounts import *
from earmark.client.api.books import *
from earmark.client.api.halts import *
from earmark.client.api.health import *
from earmark.client.api.markets import *
from earmark.client.api.nodes import *
from earmark.client.api.operations import *
from earmark.client.api.orders import *
from earmark.client.api.outbox import *
from earmark.client.api.paper import *
from earmark.client.api.reports import *
from earmark.client.api.sagas import *
from earmark.errors import *
from earmark.schema import sources as _sources
from earmark.schema.installer import migrate as migrate

__version__ = _sources.version()
_moved.install()
