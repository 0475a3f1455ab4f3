from earmark.worker.services import *  # noqa: F403
