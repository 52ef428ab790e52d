"""Where sources come from in tests: archives, repositories, and a web server on this machine for both."""

import base64
import contextlib
import hashlib
import io
import os
import subprocess
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from clusterbench import deploy, load_config
from clusterbench.node.format.plan import MANIFEST
from clusterbench.progress import Progress

LONG_AGO = 1_500_000_000


def entry(name, content=b"", **fields):
    header = tarfile.TarInfo(name)
    header.size, header.mtime = len(content), LONG_AGO
    for field, value in fields.items():
        setattr(header, field, value)
    return header, io.BytesIO(content)


def link(name, target):
    return entry(name, type=tarfile.SYMTYPE, linkname=target)


def tar_of(*entries, compression="gz"):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode=f"w:{compression}") as tar:
        for each in entries:
            tar.addfile(*each)
    return data.getvalue()


class Repo:
    def __init__(self, folder, *clone):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.git(*(["clone", *clone, "."] if clone else ["init", "--initial-branch=main"]))

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@localhost", "-c", "protocol.file.allow=always"]
        done = subprocess.run(["git", *identity, *map(str, arguments)], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, subject, files=None):
        for name, text in ({"version": subject} if files is None else files).items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", subject)
        return self.git("rev-parse", "HEAD")


class Server(ThreadingHTTPServer):
    """Serves a folder's files, and its repositories through git's own CGI program."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), partial(Handler, directory=folder))
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.requests, self.login, self.headers = [], None, {}
        self.may_finish = threading.Event()  # while it is clear, each answer stops half way
        self.may_finish.set()
        self.cuts_short = False
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def offer(self, name, data):
        (self.folder / name).write_bytes(data)
        return {"url": f"{self.url}/{name}", "sha256": hashlib.sha256(data).hexdigest()}

    def stop(self):
        self.may_finish.set()
        self.shutdown()
        self.server_close()


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        url, login = urlsplit(self.path), self.server.login
        self.server.requests.append(url.path)
        if login and self.headers["Authorization"] != f"Basic {base64.b64encode(login.encode()).decode()}":
            self.answer(401, b"", {"WWW-Authenticate": "Basic"})
        elif url.path.endswith(("/info/refs", "/git-upload-pack")):
            self.answer_as_git(url)
        elif (path := self.server.folder / url.path[1:]).is_file():
            self.answer(200, path.read_bytes(), self.server.headers)
        else:
            self.answer(404, b"", {})

    do_POST = do_GET

    def answer_as_git(self, url):
        variables = {
            "GIT_PROJECT_ROOT": self.server.folder,
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = subprocess.run(["git", "http-backend"], env=os.environ | variables, input=request, capture_output=True)
        head, _, body = reply.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.answer(int(headers.pop("Status", "200")[:3]), body, headers)

    def answer(self, status, body, headers):
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body[: len(body) // 2])
            self.server.may_finish.wait()
            if not self.server.cuts_short:
                self.wfile.write(body[len(body) // 2 :])

    def log_message(self, *_):
        pass


class Shipped(Progress):
    """A deploy without a run, and what its first point's working folder would hold."""

    def __init__(self, run, *files, **keys):
        self.said, self.warnings = [], []
        config = load_config({"command": "true", "files": list(files), **keys})
        self.deployment = deploy(config, run, backend="local", progress=self)
        assert (run / MANIFEST).exists()
        self.ids, self.labels = list(self.deployment.points), self.deployment.plan.labels
        with tarfile.open(run / self.deployment.points[self.ids[0]].files) as tar:
            self.headers = {header.name: header for header in tar}
            self.files = {each.name: tar.extractfile(each).read() for each in tar if each.isreg() or each.islnk()}

    def say(self, message):
        self.said.append(message)

    def warn(self, message):
        self.warnings.append(message)
