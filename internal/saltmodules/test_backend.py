"""Tests the fileserver backend's turn from one release to the next, which real Salt is too slow to catch in the act."""

import hashlib
import http.server
import importlib.util
import json
import pathlib
import sys
import tempfile
import threading
import time
import unittest
import urllib.parse
from unittest import mock

sys.dont_write_bytecode = True
sys.modules.update({name: mock.Mock() for name in ("salt", "salt.utils", "salt.utils.gzip_util", "salt.utils.hashutils")})
spec = importlib.util.spec_from_file_location("backend", pathlib.Path(__file__).parent / "python/fileserver/saltern.py")
backend = importlib.util.module_from_spec(spec)
spec.loader.exec_module(backend)


class Server(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        files = {hashlib.sha256(text).hexdigest(): (path, text) for path, text in self.server.files.items()}
        route = urllib.parse.urlparse(self.path).path
        if route == "/v1/envs":
            body = json.dumps({"envs": [{"name": "base", "served_release": "-".join(files)}]}).encode()
        elif route == "/v1/manifest":
            entries = [{"path": p, "sha256": s, "size": len(t), "mode": "0644"} for s, (p, t) in files.items()]
            body = json.dumps({"files": entries}).encode()
        else:
            body = files[route.rsplit("/", 1)[1]][1] + self.server.damage
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_args):
        pass


class Backend(unittest.TestCase):
    def setUp(self):
        self.server = http.server.HTTPServer(("127.0.0.1", 0), Server)
        self.server.damage = b""
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        self.addCleanup(self.server.server_close)
        self.addCleanup(self.server.shutdown)
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        pathlib.Path(folder.name, "token").write_text("token\n")
        backend.__opts__ = {
            "cachedir": folder.name,
            "file_buffer_size": 4,
            "saltern_quiet_seconds": 0,
            "saltern_token_file": f"{folder.name}/token",
            "saltern_url": f"http://127.0.0.1:{self.server.server_port}",
        }
        self.release({"d/a": b"old old old old"})

    def release(self, files):
        self.server.files = files
        backend.update()

    def fetch(self, path, begun=b""):
        while piece := backend.serve_file({"loc": len(begun)}, backend.find_file(path))["data"]:
            begun += piece
        return begun

    def test_a_file_on_its_way_arrives_whole(self):
        begun = backend.serve_file({"loc": 0}, backend.find_file("d/a"))["data"]
        self.release({"d/a": b"the new text, which is longer"})
        self.assertEqual(self.fetch("d/a", begun), b"old old old old")
        self.assertEqual(self.fetch("d/a"), b"the new text, which is longer")

    def test_a_release_that_arrives_damaged_is_not_served_in_part(self):
        self.server.damage = b"!"
        with self.assertLogs(backend.log, "ERROR"):
            self.release({"d/a": b"new", "d/b": b"added"})
        self.assertEqual((backend.file_list({"saltenv": "base"}), self.fetch("d/a")), (["d/a"], b"old old old old"))
        self.server.damage = b""
        backend.update()
        self.assertEqual((backend.file_list({"saltenv": "base"}), self.fetch("d/b")), (["d/a", "d/b"], b"added"))

    def test_the_turn_waits_for_a_pause(self):
        backend.__opts__["saltern_quiet_seconds"] = 2
        self.assertEqual(backend.dir_list({"saltenv": "base"}), ["d"])
        updating = threading.Thread(target=self.release, args=({"e/b": b"new"},))
        updating.start()
        for _ in range(10):
            self.assertEqual(self.fetch("d/a"), b"old old old old")
            time.sleep(0.05)
        updating.join()
        self.assertEqual((backend.dir_list({"saltenv": "base"}), backend.find_file("d/a")["path"]), (["e"], ""))


if __name__ == "__main__":
    unittest.main()
