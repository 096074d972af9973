"""Drives Chromium through its debugging pipe, inside a cluster's namespaces."""

import base64
import contextlib
import json
import subprocess
from pathlib import Path
from typing import Any, Iterator

from .daemons import Daemons
from .waiting import PATIENCE, wait_for

# Chromium reads commands from descriptor 3 and answers on 4. As root it has no sandbox of its own.
_START = ('exec timeout "$2" chromium --headless --no-sandbox --no-zygote --disable-gpu '
          '--disable-background-networking --disable-component-update --remote-debugging-pipe '
          '--window-size=1280,900 --user-data-dir="$1" 3<&0 4>&1 </dev/null >/dev/null 2>&1')


class Page:
    def __init__(self, browser: "subprocess.Popen[bytes]", path: Path) -> None:
        self._browser = browser
        self._calls = 0
        self._session: dict[str, str] = {}
        target = self._call("Target.createTarget", url=path.as_uri())
        self._session = self._call("Target.attachToTarget", flatten=True, **target)
        wait_for(lambda: str(self.evaluate("location.protocol + document.readyState"))
                 == "file:complete", "the page to load")

    def evaluate(self, expression: str) -> Any:
        answer = self._call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def hover(self, element: str) -> None:
        """Moves the mouse onto the element that this JavaScript expression gives."""
        box = self.evaluate(f"({element}).getBoundingClientRect().toJSON()")
        self._call("Input.dispatchMouseEvent", type="mouseMoved", x=box["x"] + 3, y=box["y"] + 3)

    def screenshot(self) -> bytes:
        return base64.b64decode(self._call("Page.captureScreenshot")["data"])

    def _call(self, method: str, **parameters: object) -> Any:
        assert self._browser.stdin and self._browser.stdout
        self._calls += 1
        command = {"id": self._calls, "method": method, "params": parameters, **self._session}
        self._browser.stdin.write(json.dumps(command).encode() + b"\0")
        self._browser.stdin.flush()
        while (message := self._receive()).get("id") != self._calls:
            pass
        assert "error" not in message, message
        return message["result"]

    def _receive(self) -> Any:
        assert self._browser.stdout
        message = bytearray()
        while (byte := self._browser.stdout.read(1)) != b"\0":
            assert byte, "chromium has ended; is it installed?"
            message += byte
        return json.loads(message)


@contextlib.contextmanager
def open_page(cluster: Daemons, html: str) -> Iterator[Page]:
    path = cluster.directory / "page.html"
    path.write_text(html)
    command = ["sh", "-c", _START, "sh", str(cluster.directory / "browser"), str(5 * PATIENCE)]
    environment = {name: cluster.environment[name] for name in ("PATH", "HOME")}
    # It ends when its pipe is closed.
    with subprocess.Popen(cluster.sandbox.enter(command, environment), stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as browser:
        yield Page(browser, path)
