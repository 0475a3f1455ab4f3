from earmark.tools.simulator import *  # noqa: F403
