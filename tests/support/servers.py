"""Loopback servers that behave, and misbehave, like the real hosts."""

import hashlib
import json
import re
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.faults = []  # what happens to the next requests, in turn

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, status, body=b"", headers=(), cut=False):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body[: len(body) // 2] if cut else body)


class FileServer(Server):
    """Faults: a status, `cut`, `ignore-range` or `html`."""

    def __init__(self, root):
        super().__init__(_Files)
        self.root = root


class _Files(Handler):
    def do_GET(self):
        path = self.server.root / unquote(self.path).lstrip("/")
        self.server.requests.append((self.path, dict(self.headers)))
        fault = self.server.faults.pop(0) if self.server.faults else None
        if isinstance(fault, int):
            return self.send(fault, headers={"Retry-After": 7} if fault == 429 else {})
        if fault == "html":
            return self.send(200, b"<!DOCTYPE html><html><body>Please sign in</body></html>")
        if path.is_dir():
            return self.send(200, f"<html>{' '.join(p.name for p in path.iterdir())}".encode())
        if not path.exists():
            return self.send(404)
        body, asked = path.read_bytes(), re.match(r"bytes=(\d+)-", self.headers.get("Range", ""))
        if not asked or fault == "ignore-range":
            return self.send(200, body, cut=fault == "cut")
        if (start := int(asked[1])) >= len(body):
            return self.send(416)
        part = {"Content-Range": f"bytes {start}-{len(body) - 1}/{len(body)}"}
        return self.send(206, body[start:], part, cut=fault == "cut")


class HubServer(Server):
    """Hugging Face's hub, with the one model in `root`. Files in `refused` are answered 403."""

    COMMIT = "c" * 40

    def __init__(self, root):
        super().__init__(_Hub)
        self.root, self.refused = root, set()
        self.gate = None  # the reason with which every request is refused


class _Hub(Handler):
    def do_GET(self):
        server, path = self.server, urlsplit(self.path).path
        server.requests.append(path)
        file = server.root / path.partition("/resolve/")[2].partition("/")[2]
        if server.gate:
            return self.send(
                401, headers={"X-Error-Code": "GatedRepo", "X-Error-Message": server.gate}
            )
        if path.startswith("/api/") and "/tree/" not in path:
            return self.send(200, json.dumps({"id": "some/model", "sha": server.COMMIT}).encode())
        if "/tree/" in path:
            entry = {"type": "file", "size": 1, "oid": "0"}
            files = filter(Path.is_file, server.root.rglob("*"))
            listing = [entry | {"path": str(file.relative_to(server.root))} for file in files]
            return self.send(200, json.dumps(listing).encode())
        if file.name in server.refused:
            return self.send(403)
        if not file.is_file():
            missing = {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": server.COMMIT}
            return self.send(404, headers=missing)
        body = file.read_bytes()
        headers = {"ETag": hashlib.sha1(body).hexdigest(), "X-Repo-Commit": server.COMMIT}
        headers["Content-Length"] = len(body)
        return self.send(200, body if self.command == "GET" else b"", headers)

    do_HEAD = do_GET


class AzureServer(Server):
    """Azure Translator's documented limits. Faults are its error codes."""

    KEY = "a-key-for-tests"

    def __init__(self):
        super().__init__(_Azure)
        self.max_texts, self.quota = 1000, 10**9
        self.billed = []


class _Azure(Handler):
    def do_POST(self):
        server, query = self.server, parse_qs(urlsplit(self.path).query)
        texts = [
            item["Text"]
            for item in json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        ]
        server.requests.append(texts)
        size = sum(map(len, texts))
        refusals = {
            401000: self.headers.get("Ocp-Apim-Subscription-Key") != server.KEY,
            400021: query.get("api-version") != ["3.0"],
            400072: len(texts) > server.max_texts,
            400077: size > 50_000,
            429001: size > 33_300,  # the free tier's minute
            403001: size + sum(map(len, server.billed)) > server.quota,
        }
        code = (
            server.faults.pop(0)
            if server.faults
            else next((c for c, hit in refusals.items() if hit), 0)
        )
        if code:
            return self.send(
                code // 1000, json.dumps({"error": {"code": code, "message": "No."}}).encode()
            )
        server.billed += texts
        (to,) = query["to"]
        answer = [{"translations": [{"text": f"{to} {text}", "to": to}]} for text in texts]
        return self.send(200, json.dumps(answer).encode())


class ChatServer(Server):
    """OpenAI's chat protocol. A reply is a text, a whole choice, a status, a status with its
    message, or seconds of silence."""

    def __init__(self, answer=None):
        super().__init__(_Chat)
        self.answer, self.models = answer, ["llava:7b"]
        self.about = {"created": 1_700_000_000, "owned_by": "library"}  # as Ollama lists a model
        self.respond = lambda body: self.answer(body["messages"][0]["content"])


class _Chat(Handler):
    def do_GET(self):
        listing = [{"id": name} | self.server.about for name in self.server.models]
        self.send(200, json.dumps({"data": listing}).encode())

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers.get("Authorization"), body))
        faults = self.server.faults
        reply = faults.pop(0) if faults else self.server.respond(body)
        if isinstance(reply, tuple):
            return self.send(reply[0], json.dumps({"error": {"message": reply[1]}}).encode())
        if isinstance(reply, float):
            return time.sleep(reply)
        if isinstance(reply, int):
            headers = {"Retry-After": 7, "Location": "/elsewhere"}
            return self.send(reply, f"no: {self.headers.get('Authorization')}".encode(), headers)
        choice = reply if isinstance(reply, dict) else {"message": {"content": reply}}
        return self.send(200, json.dumps({"choices": [choice]}).encode())
