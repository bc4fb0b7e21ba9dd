"""Drives headless Chromium over a pair of pipes, with the DevTools protocol."""

import fcntl
import json
import os
import select
import subprocess
import time
from pathlib import Path

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--no-first-run",
    # Nothing leaves the machine, whatever the page or the browser tries.
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # Chromium's sandbox does not start for root, which is who CI runs as.
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]
PATIENCE = 120
CONTROL, SHIFT = 2, 8
FRAME = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Driver:
    """What needs only evaluate(), and so is the same in every browser."""

    def wait_for(self, condition):
        """The value of a JavaScript expression, once that is true."""
        deadline = time.monotonic() + PATIENCE
        while not (value := self.evaluate(condition)):
            assert time.monotonic() < deadline, f"never true: {condition}"
            time.sleep(0.02)
        return value

    def texts(self, selector):
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"[...{found}].map(element => element.textContent)")

    def text(self, selector):
        return self.texts(selector)[0]

    def point(self, selector, across=0.5, down=None):
        """A place in an element: a share of its width, and pixels from its top."""
        found = f"document.querySelector({json.dumps(selector)})"
        box = self.evaluate(f"{found}.getBoundingClientRect().toJSON()")
        down = box["height"] / 2 if down is None else down
        return {"x": box["x"] + across * box["width"], "y": box["y"] + down}

    def facts(self, selector):
        return dict(zip(self.texts(f"{selector} dt"), self.texts(f"{selector} dd")))


class Browser(Driver):
    PROGRAM = "chromium"

    def __init__(self, profile):
        commands, self.commands = os.pipe()
        self.replies, replies = os.pipe()

        def connect():
            # Chromium reads descriptor 3 and writes 4, where either pipe may be now.
            ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (commands, replies)]
            os.dup2(ends[0], 3)
            os.dup2(ends[1], 4)

        self.process = subprocess.Popen(
            [self.PROGRAM, *FLAGS, f"--user-data-dir={profile}"],
            preexec_fn=connect,
            close_fds=False,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        os.close(commands)
        os.close(replies)
        self.unread, self.events, self.sent, self.session = b"", [], 0, None
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)["sessionId"]
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")

    def close(self):
        os.close(self.commands)
        self.process.wait(PATIENCE)
        os.close(self.replies)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.replies], [], [], PATIENCE)[0], "the browser hangs"
            more = os.read(self.replies, 1 << 20)
            assert more, "the browser has ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.sent += 1
        session = {"sessionId": self.session} if self.session else {}
        request = {"id": self.sent, "method": method, "params": params, **session}
        os.write(self.commands, json.dumps(request).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.sent:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path, scheme="light", width=1400, height=1500, scale=1):
        size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.call("Emulation.setEmulatedMedia", features=[feature])
        self.url = str(path) if str(path).startswith("http:") else Path(path).resolve().as_uri()
        # An address that differs only after its # would not load anew.
        if "#" in self.url:
            self.load("Page.navigate", url="about:blank")
        self.load("Page.navigate", url=self.url)

    def load(self, method, **params):
        self.events.clear()
        self.call(method, **params)
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def problems(self):
        """All that the page has logged or thrown, and every request to anywhere but its home."""
        self.evaluate("0")
        kinds = ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")
        urls = [event["request"]["url"] for event in self.seen("Network.requestWillBeSent")]
        home = self.url.partition("#")[0]
        assert home in urls
        fetched = [url for url in urls if not url.startswith((home, "data:,"))]
        return fetched + [event for kind in kinds for event in self.seen(kind)]

    def evaluate(self, expression):
        """The value of a JavaScript expression, once the page has drawn what is due."""
        late = f"{FRAME}.then(() => {expression})"
        reply = self.call(
            "Runtime.evaluate", expression=late, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def mouse(self, kind, point, **details):
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", **point, **details)

    def click(self, point, times=1):
        self.mouse("Moved", point)
        for count in range(1, times + 1):
            self.mouse("Pressed", point, button="left", clickCount=count)
            self.mouse("Released", point, button="left", clickCount=count)

    def key(self, key, **details):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key, **details)

    def drag(self, start, end, modifiers=0):
        self.mouse("Pressed", start, button="left", clickCount=1, modifiers=modifiers)
        self.mouse("Moved", end, button="left", buttons=1)
        self.mouse("Released", end, button="left", clickCount=1)
