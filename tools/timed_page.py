"""Opens a page in a new Chromium and waits for its report, with nothing but Python's standard library."""

import json
import os
import queue
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

DIST = Path(__file__).resolve().parent.parent / "dist"
PATIENCE_SECONDS = 600


def serve(texts: dict[str, str], paths: dict[str, Path], news: queue.Queue[dict]) -> ThreadingHTTPServer:
    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path: str) -> str:
            return str(paths.get(unquote(path), ""))

        def answer(self, text: str) -> None:
            self.send_response(200)
            self.send_header("content-type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(text.encode())

        def do_GET(self) -> None:
            if self.path in texts:
                self.answer(texts[self.path])
            else:
                super().do_GET()

        def do_POST(self) -> None:
            news.put(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.answer("")

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def with_font(profile: Path) -> dict[str, str]:
    """The browser's environment, with $FONT as its only font if that is set. Chromium aborts if it finds none."""
    if "FONT" not in os.environ:
        return dict(os.environ)
    folder = profile / "fonts"
    folder.mkdir()
    shutil.copy(os.environ["FONT"], folder)
    (folder / "fonts.conf").write_text(f"<fontconfig><dir>{folder}</dir><cachedir>{folder}</cachedir></fontconfig>")
    return {**os.environ, "FONTCONFIG_FILE": str(folder / "fonts.conf")}


def visit(texts: dict[str, str], paths: dict[str, Path], start: str) -> dict:
    """Serves texts and files by their addresses, opens `start`, and gives the JSON that the page posts.

    If that has an `error`, the program ends with it.
    """
    news: queue.Queue[dict] = queue.Queue()
    address = f"http://127.0.0.1:{serve(texts, paths, news).server_port}{start}"
    command = shlex.split(os.environ.get("CHROMIUM", "chromium --headless --enable-unsafe-webgpu --enable-gpu"))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command += [f"--user-data-dir={profile}", "--remote-debugging-port=0", "--no-proxy-server", address]
        browser = subprocess.Popen(command, env=with_font(Path(profile)), start_new_session=True)
        threading.Thread(target=lambda: news.put({"error": f"the browser ended with {browser.wait()}"}), daemon=True).start()
        try:
            outcome = news.get(timeout=PATIENCE_SECONDS)
        except queue.Empty:
            outcome = {"error": f"the page gave no answer in {PATIENCE_SECONDS} s"}
        finally:
            if browser.returncode is None:
                os.killpg(browser.pid, signal.SIGKILL)
    if "error" in outcome:
        sys.exit(f"error: {outcome['error']}")
    return outcome
