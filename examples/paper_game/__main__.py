"""Django's commands: `python -m examples.paper_game migrate`, `createsuperuser`, and so on."""

import os
import sys

from django.core.management import execute_from_command_line

os.environ["DJANGO_SETTINGS_MODULE"] = "examples.paper_game.settings"
execute_from_command_line(["python -m examples.paper_game", *sys.argv[1:]])
