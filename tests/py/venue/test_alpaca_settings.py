"""Configuration, and keys that stay out of every log. No venue is started at a default address."""

import logging
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest

from earmark.worker.alpaca import AlpacaVenue, Settings
from venue.alpaca_stand_in import KEY_ID, SECRET_KEY
from venue.rig import wait_for

KEYS = {"APCA_API_KEY_ID": "an-id", "APCA_API_SECRET_KEY": "a-secret"}


def test_paper_trading_is_the_default():
    settings = Settings.from_environment(KEYS | {"APCA_API_BASE_URL": ""})
    assert settings.base_url == "https://paper-api.alpaca.markets"
    assert settings.stream_url == "wss://paper-api.alpaca.markets/stream"


def test_the_extra_admits_only_the_series_of_the_sdk_that_is_tested():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    major, minor = map(int, version("alpaca-py").split(".")[:2])
    assert f"alpaca-py>={major}.{minor},<{major}.{minor + 1}" in project["optional-dependencies"]["alpaca"]


def test_values_are_taken_as_people_paste_them():
    given = {"ALPACA_API_KEY": " an-id", "ALPACA_SECRET_KEY": "a-secret\r\n"}
    settings = Settings.from_environment(given | {"APCA_API_BASE_URL": "https://broker.example/v2/"})
    assert settings == Settings("an-id", "a-secret", "https://broker.example")
    assert "a-secret" not in repr(settings) and "an-id" not in repr(settings)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("APCA_API_KEY_ID", ""),
        ("APCA_API_SECRET_KEY", "a-secret\nmore"),
        ("APCA_API_BASE_URL", "a-secret"),
        ("APCA_API_BASE_URL", "http://broker.example"),
        ("APCA_API_BASE_URL", "https://an-id:a-secret@broker.example"),
        ("EARMARK_ALPACA_REQUESTS_PER_MINUTE", "a-secret"),
        ("EARMARK_ALPACA_REQUESTS_PER_MINUTE", "0"),
    ],
)
def test_a_bad_value_is_refused_by_its_name_and_not_shown(name, value):
    with pytest.raises(ValueError, match=name) as refusal:
        Settings.from_environment(KEYS | {name: value})
    assert "a-secret" not in str(refusal.value)


def test_the_command_says_which_variable_is_missing(cli, server):
    result = cli("worker", "broker", "alpaca", env={"APCA_API_BASE_URL": server.url})
    assert result.returncode == 2
    assert result.stderr == "error: cannot start alpaca: APCA_API_KEY_ID (or ALPACA_API_KEY) is not set\n"


def test_keys_reach_no_log_even_at_debug_level(rig, start_alpaca, server, caplog):
    caplog.set_level(logging.DEBUG)
    start_alpaca()
    server.fail_next("POST", "hang up")
    rig.buy()
    rig.drain()
    rig.later()
    assert "POST /v2/orders" in caplog.text
    # The WebSocket library logs the two ends of a long frame.
    assert KEY_ID[:8] not in caplog.text and SECRET_KEY[-8:] not in caplog.text


def test_wrong_keys_reject_no_order_and_are_not_repeated(rig, server, caplog):
    rig.start(AlpacaVenue(Settings("wrong-id", "wrong-secret", server.url), rig.clock))
    rig.buy()
    rig.drain()
    wait_for(lambda: "failed to authenticate" in caplog.text)
    [(_, error)] = rig.messages()
    assert rig.order.state == "accepted" and "check the keys" in error
    assert "wrong-" not in caplog.text + error


@pytest.mark.usefixtures("alpaca_environment")
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["paper", "alpaca"], "built-in paper venue"),
        (["other", "alpaca", "--unknown-orders-to", "ann"], "trades at 'broker'"),
    ],
)
def test_the_command_does_not_mix_up_two_venues(cli, rig, server, arguments, cause):
    result = cli("worker", *arguments, "--dsn", rig.dsn)
    assert (result.returncode, server.requests) == (2, []) and cause in result.stderr
