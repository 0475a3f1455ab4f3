import json
import logging
import os
import subprocess
import sys
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from earmark.worker import Worker
from earmark.worker.webhook import URL_VARIABLE, Webhook
from operations.scenes import subscribe, unmatched_fill, wait
from waiting import wait_until

SECRET = "/services/T000/B000/s3cret"


class Receiver(BaseHTTPRequestHandler):
    """Gives the server's `answers` in turn, then 200. An answer other than 200 repeats the secret."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.posts.append((self.path, self.headers["Content-Type"], body))
        answer = self.server.answers.pop(0) if self.server.answers else 200
        if answer == "garbage":
            self.wfile.write(f"no HTTP at {self.path}\r\n".encode())
        elif answer == "silence":
            self.rfile.read()
        elif answer != "hang up":
            self.send_response(answer, self.path)
            self.send_header("Location", self.path)
            self.end_headers()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def slack(shop, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    subscribe(shop)
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.posts, server.answers = [], []
        server.url = f"http://127.0.0.1:{server.server_port}{SECRET}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_the_command_posts_an_alert_and_its_resolution_with_only_the_workers_role(
    slack, shop, conn, superuser_dsn
):
    incident = unmatched_fill(shop)
    wait(shop, 30)
    dsn = f"{superuser_dsn} options='-c role=earmark_worker'"
    command = [sys.executable, "-m", "earmark", "worker", "alerts", "webhook", "--verbose", "--dsn", dsn]
    environment = os.environ | {URL_VARIABLE: f"{slack.url}\r\n"}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as worker:
        try:
            wait_until(lambda: slack.posts)
            shop.resolve_incident(incident.incident_id, "dismiss", "a test trade")
            wait_until(lambda: not conn.execute("select from earmark.messages").rowcount)
        finally:
            worker.terminate()
        assert "s3cret" not in worker.stderr.read()
    assert [(path, kind, body["text"]) for path, kind, body in slack.posts] == [
        (SECRET, "application/json", "Earmark incident 1 (unknown_order) needs a person"),
        (SECRET, "application/json", "Earmark incident 1 (unknown_order) is resolved"),
    ]
    story = slack.posts[1][2]["blocks"][1]["text"]["text"]
    assert "account ann, order ghost" in story and "(dismiss) by app_owner: a test trade" in story


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        (500, "answered HTTP 500"),
        (429, "answered HTTP 429"),
        (302, "answered HTTP 302"),
        ("garbage", "gave no answer: BadStatusLine"),
        ("hang up", "gave no answer: RemoteDisconnected"),
        ("silence", "gave no answer: TimeoutError"),
    ],
)
def test_a_failed_post_comes_again_and_no_record_of_it_has_the_url(slack, shop, conn, caplog, answer, error):
    caplog.set_level(logging.DEBUG)
    slack.answers.append(answer)
    impatient = Worker("alerts", Webhook(slack.url, timedelta(seconds=1 if answer == "silence" else 30)))
    unmatched_fill(shop)
    wait(shop, 30)
    impatient.step(conn)
    assert conn.execute("select last_error from earmark.messages").fetchall() == [(f"the webhook {error}",)]
    assert error in caplog.text and "s3cret" not in caplog.text

    wait(shop, 2)
    Worker("alerts", Webhook(slack.url)).step(conn)
    first, second = slack.posts
    assert first == second
    assert conn.execute("select from earmark.messages").rowcount == 0


def test_stored_text_pings_nobody_links_nowhere_and_fits_slacks_limit(slack, shop, conn):
    incident = unmatched_fill(shop, "<!channel> <https://a.example|pay> @here")
    wait(shop, 30)
    shop.resolve_incident(incident.incident_id, "dismiss", "<@U1>" * 2000)
    worker = Worker("alerts", Webhook(slack.url))
    assert worker.step(conn) + worker.step(conn) == 2
    for _, _, body in slack.posts:
        texts = [block["text"] for block in body["blocks"]]
        assert {text["type"] for text in texts} == {"plain_text"}
        assert "&lt;!channel&gt;" in texts[1]["text"]
        assert all(0 < len(text["text"]) <= 3000 and "<" not in text["text"] for text in texts)
        assert not set("<@:") & set(body["text"])


def test_any_other_event_is_posted_too(slack, shop, conn):
    shop.create_channel("news", "subscriber", ["<!here>"])
    shop.publish_event("<!here>", "k", "e1", {"price": "1.50", "size": 3})
    Worker("news", Webhook(slack.url)).step(conn)
    ((_, _, body),) = slack.posts
    assert (body["text"], body["earmark"]["payload"]) == ("Earmark event", {"price": "1.50", "size": 3})


@pytest.mark.parametrize(
    "url",
    [
        "s3cret",
        "file:///s3cret",
        "http://h:s3cret/",
        "http://[s3cret",
        "http://h/s3cret x",
        "http://u:s3cret@h/",
    ],
)
def test_a_bad_url_is_refused_without_being_shown(url):
    with pytest.raises(ValueError, match="URL must be") as refusal:
        Webhook(url)
    assert "s3cret" not in str(refusal.value) and refusal.value.__context__ is None


def test_a_missing_url_names_its_variable(cli):
    done = cli("worker", "alerts", "webhook", env={URL_VARIABLE: ""})
    assert done.returncode == 2 and URL_VARIABLE in done.stderr
