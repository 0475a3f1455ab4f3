"""The site, for any WSGI server."""

import os

from django.core.wsgi import get_wsgi_application

os.environ["DJANGO_SETTINGS_MODULE"] = "examples.paper_game.settings"
application = get_wsgi_application()
