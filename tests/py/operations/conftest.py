import pytest

from operations.scenes import open_shop


@pytest.fixture
def shop(earmark):
    """Account ann has 2,000 at venue `exchange`, and the clock stands at NOON."""
    return open_shop(earmark)
