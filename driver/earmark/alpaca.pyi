from earmark.worker.alpaca import *  # noqa: F403
