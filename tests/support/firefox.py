"""Drives headless Firefox with Marionette, on a port of the loopback address that it chooses."""

import json
import os
import socket
import subprocess
import time
from pathlib import Path

from browser import FRAME, PATIENCE, Driver

PREFERENCES = {
    "marionette.port": 0,
    # Nothing leaves the machine, whatever the page or the browser tries.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.region.update.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.startup.page": 0,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "toolkit.telemetry.enabled": False,
}


class Firefox(Driver):
    PROGRAM = "firefox-esr"

    def __init__(self, profile):
        lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in PREFERENCES.items())
        Path(profile, "user.js").write_text("".join(lines))
        self.process = subprocess.Popen(
            [self.PROGRAM, "--headless", "--marionette", "--no-remote", "--profile", profile],
            env={**os.environ, "HOME": str(profile)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        port, deadline = Path(profile, "MarionetteActivePort"), time.monotonic() + PATIENCE
        while not (port.exists() and port.read_text()):
            assert self.process.poll() is None and time.monotonic() < deadline, "no Firefox"
            time.sleep(0.05)
        self.socket = socket.create_connection(("127.0.0.1", int(port.read_text())), PATIENCE)
        self.replies, self.sent = self.socket.makefile("rb"), 0
        self.receive()
        self.call("WebDriver:NewSession")

    def close(self):
        self.call("Marionette:Quit", flags=["eForceQuit"])
        self.socket.close()
        self.process.wait(PATIENCE)

    def receive(self):
        size = b""
        while (byte := self.replies.read(1)) != b":":
            assert byte, "the browser has ended"
            size += byte
        return json.loads(self.replies.read(int(size)))

    def call(self, method, **params):
        self.sent += 1
        request = json.dumps([0, self.sent, method, params]).encode()
        self.socket.sendall(b"%d:%s" % (len(request), request))
        _, _, error, result = self.receive()
        assert not error, error
        return result

    def open(self, url, width=1400, height=1500):
        self.call("WebDriver:SetWindowRect", width=width, height=height)
        self.call("WebDriver:Navigate", url=url)

    def evaluate(self, expression):
        """The value of a JavaScript expression, once the page has drawn what is due."""
        # Only the page's own eval sees its constants, and its policy forbids that. A script
        # element sees them too.
        late = f"{FRAME}.then(() => {expression})"
        inner = f"""{late}.then(value => [value], error => [null, `${{error}}`]).then(pair =>
            dispatchEvent(new CustomEvent("evaluated", {{detail: JSON.stringify(pair)}})))"""
        outer = """const [text, done] = arguments, script = document.createElement("script");
            window.addEventListener("evaluated", event => done(event.detail), {once: true});
            script.textContent = text;
            document.head.append(script);
            script.remove();"""
        reply = self.call("WebDriver:ExecuteAsyncScript", script=outer, args=[inner])
        value, *error = json.loads(reply["value"])
        assert not error, error
        return value

    def click(self, point):
        move = {"type": "pointerMove", "x": round(point["x"]), "y": round(point["y"])}
        steps = [move, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]
        mouse = {"type": "pointer", "id": "mouse", "actions": steps}
        self.call("WebDriver:PerformActions", actions=[mouse])
