"""Starts `rectrace view`, and talks to that server alone."""

import http.client
import json
import re
import subprocess
from urllib.parse import urlencode

import pytest
from harness import RECTRACE

# The timeline has drawn the answer for what is in view.
SETTLED = "document.querySelector('#timeline').getAttribute('aria-busy') === 'false'"


class View:
    def __init__(self, *arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process = subprocess.Popen([RECTRACE, "view", *arguments], text=True, **pipes)
        self.url = self.process.stdout.readline().strip()
        found = re.fullmatch(r"http://127\.0\.0\.1:(\d+)(/[0-9a-f]{32}/)", self.url)
        assert found, self.process.communicate()
        self.port, self.home = int(found[1]), found[2]

    def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
            said = self.process.communicate(timeout=120)[1]
            assert self.process.returncode == 0, said

    def request(self, path, method="GET", **headers):
        """Returns the reply, whose `text` has been read."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, path, headers=headers)
            reply = connection.getresponse()
            reply.text = reply.read().decode()
            return reply
        finally:
            connection.close()

    def ask(self, question, **details):
        query = urlencode({key.rstrip("_"): value for key, value in details.items()})
        reply = self.request(f"{self.home}{question}?{query}")
        assert reply.status == 200, reply.text
        return json.loads(reply.text)

    def indexed(self):
        while (run := self.ask("run"))["indexed"] < 100:
            pass
        return run


@pytest.fixture
def view(tmp_path, monkeypatch):
    """view(*arguments) starts a server, which has a cache of its own and must end in order."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    started = []

    def start(*arguments, opens=False):
        started.append(View(*arguments, *([] if opens else ["--no-open"])))
        return started[-1]

    yield start
    for server in started:
        server.stop()
