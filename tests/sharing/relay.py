"""Servers on loopback: one that stands before the S3 server and misbehaves, and a listener."""

import http.client
import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.stop()

    def stop(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""


class _Handler(BaseHTTPRequestHandler):
    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def log_message(self, *arguments):
        pass


class Relay(_Server):
    """`fault(method, path)` may return "drop", "cut", or "unconditional"."""

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Relaying)
        self.port, self.requests, self.fault = port, [], lambda method, path: None
        self.turn = threading.Lock()  # moto checks a condition and writes in two steps

    def shards(self, method):
        return [path for verb, path in self.requests if verb == method and path.endswith(".npz")]


class _Relaying(_Handler):
    protocol_version = "HTTP/1.1"

    def relay(self):
        self.close_connection = True
        body, headers = self.body(), self.headers
        fault = self.server.fault(self.command, self.path)
        if fault == "drop" or len(body) < int(headers.get("Content-Length", 0)):
            return
        if fault == "unconditional":
            del headers["If-None-Match"]
        del headers["Expect"]
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.port)
        with self.server.turn, closing(upstream):
            self.server.requests.append((self.command, self.path))
            upstream.request(self.command, self.path, body, dict(headers))
            answer = upstream.getresponse()
            data = answer.read()
        self.send_response_only(answer.status)
        for name, value in (dict(answer.getheaders()) | {"Connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data[: len(data) // 2] if fault == "cut" else data)

    do_GET = do_PUT = do_HEAD = do_POST = relay


class Listener(_Server):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Listening)
        self.messages, self.status = [], 200
        self.address = f"json://lab:hush-hush@127.0.0.1:{self.server_port}/hush-token"

    def kinds(self):
        return [message["type"] for message in self.messages]


class _Listening(_Handler):
    def do_POST(self):
        message = json.loads(self.body())
        if self.server.status == 200:
            self.server.messages.append(message)
        self.send_response(self.server.status)
        self.end_headers()
