"""Opens a model in Netron, in a headless Chromium that can reach nothing but loopback."""

import json
import os
import select
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from qstools.bench.harness import set_up

LOOPBACK = "127.0.0.1"
POLL_SECONDS = 0.02
START_SECONDS = 60
# True once the graph is in the page and a frame with it has been drawn.
IS_DRAWN = """
    document.body?.classList.contains('default') && !!document.querySelector('#canvas .graph-node')
    && new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))
"""


class Browser:
    """Chromium's DevTools protocol: JSON messages, each ended by a null, over two pipes."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin
        assert process.stdout
        self._requests, self._replies = process.stdin, process.stdout
        self._unread = b""
        self._last_id = 0
        self._session: dict[str, str] = {}
        self.deadline = time.perf_counter() + START_SECONDS
        page = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **page)

    def _receive(self) -> dict[str, Any]:
        while b"\0" not in self._unread:
            seconds = self.deadline - time.perf_counter()
            if seconds <= 0 or not select.select([self._replies], [], [], seconds)[0]:
                raise TimeoutError
            if not (chunk := os.read(self._replies.fileno(), 1 << 20)):
                raise ConnectionError("Chromium has ended")
            self._unread += chunk
        text, self._unread = self._unread.split(b"\0", 1)
        message: dict[str, Any] = json.loads(text)
        if message.get("method") == "Inspector.targetCrashed":
            raise ConnectionError("The page has crashed")
        return message

    def call(self, method: str, **parameters: object) -> dict[str, Any]:
        self._last_id += 1
        request = {"id": self._last_id, "method": method, "params": parameters} | self._session
        self._requests.write(json.dumps(request).encode() + b"\0")
        self._requests.flush()
        while (reply := self._receive()).get("id") != self._last_id:
            pass
        result: dict[str, Any] = reply.get("result", {})
        return result

    def show(self, url: str, patience: float) -> float:
        """Returns the seconds until Netron has drawn the graph, or raises TimeoutError."""
        # With this cookie Netron neither looks up the country nor asks for consent.
        self.call("Network.setCookie", name="consent", value="1", url=url)
        start = time.perf_counter()
        self.deadline = start + patience
        self.call("Page.navigate", url=url)
        while True:
            reply = self.call("Runtime.evaluate", expression=IS_DRAWN, awaitPromise=True)
            if reply.get("result", {}).get("value") is True:
                return time.perf_counter() - start
            time.sleep(POLL_SECONDS)


@contextmanager
def _running(command: list[str]) -> Iterator["subprocess.Popen[bytes]"]:
    """Ends the program with all its children."""
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=nowhere, start_new_session=True
    ) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def browsing() -> Iterator[Browser]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        options = [
            "--headless",
            "--remote-debugging-pipe",
            "--window-size=1440,900",
            f"--user-data-dir={profile}",
            "--disable-background-networking",
            "--no-proxy-server",
            f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}",
            # Chromium's sandbox does not start for root.
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
        ]
        script = 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null'
        with _running(["sh", "-c", script, "sh", *options]) as process:
            yield Browser(process)


@contextmanager
def serving(model: Path) -> Iterator[str]:
    """Yields the address of Netron's page for the model."""
    netron = set_up('need_netron && echo "$QS_NETRON_VENV/bin/netron"').strip()
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    with _running([netron, "--host", LOOPBACK, "--port", str(port), str(model)]) as process:
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex((LOOPBACK, port)) == 0:
                    break
            time.sleep(POLL_SECONDS)
        yield f"http://{LOOPBACK}:{port}/"


def time_netron(model: Path, patience: float) -> float:
    """From asking a running browser for the page to the first picture of the graph."""
    with serving(model) as url, browsing() as browser:
        return browser.show(url, patience)
