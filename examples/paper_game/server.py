"""gunicorn's settings: `gunicorn --config python:examples.paper_game.server`."""

wsgi_app = "examples.paper_game.wsgi:application"
bind = "127.0.0.1:8000"
# A worker for each of two cores. Each thread keeps two connections to the database.
workers = 2
threads = 6
# Longer than the time between polls, so that a screen keeps its connection.
keepalive = 75
graceful_timeout = 5
control_socket_disable = True
loglevel = "warning"
