from earmark.worker.venue import *  # noqa: F403
