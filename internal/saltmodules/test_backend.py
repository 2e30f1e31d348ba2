"""Tests the fileserver backend's turn from one release to the next, which real Salt is too slow to catch in the act."""

import hashlib
import http.server
import importlib.util
import json
import pathlib
import ssl
import subprocess
import sys
import tempfile
import threading
import time
import unittest
import urllib.parse
from unittest import mock

sys.dont_write_bytecode = True
sys.modules.update(
    {name: mock.Mock() for name in ("salt", "salt.utils", "salt.utils.gzip_util", "salt.utils.hashutils")}
)
spec = importlib.util.spec_from_file_location("backend", pathlib.Path(__file__).parent / "python/fileserver/saltern.py")
backend = importlib.util.module_from_spec(spec)
spec.loader.exec_module(backend)

from saltern_lib import outbox, pillar, shelf


class Server(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        files = {hashlib.sha256(text).hexdigest(): (path, text) for path, text in self.server.files.items()}
        secrets = {hashlib.sha256(text).hexdigest(): (path, text) for path, text in self.server.pillar.items()}
        snapshot = "".join(name[:8] for name in secrets)
        route = urllib.parse.urlparse(self.path).path
        if route == "/v1/envs":
            body = json.dumps({"envs": [{"name": "base", "served_release": "".join(files) + snapshot}]}).encode()
        elif route == "/v1/pillar":
            body = json.dumps({"layers": [[], [{"name": "base", "snapshot": snapshot}]], "pillarenvs": {}}).encode()
        elif route == f"/v1/pillar/{snapshot}":
            body = json.dumps({"files": [{"path": p, "sha256": s} for s, (p, _) in secrets.items()]}).encode()
        elif route.startswith("/v1/pillar/"):
            body = secrets[route.rsplit("/", 1)[1]][1] + self.server.pillar_damage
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
        self.server.damage = self.server.pillar_damage = b""
        self.server.pillar = {}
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

    def served_pillar(self):
        now = shelf.for_request(backend.__opts__)
        store = pillar.Store(now.folder)
        tree = store.path("trees", store.layers(now, "base", None)[1][0]["snapshot"])
        return pathlib.Path(tree, "p/init.sls").read_bytes()

    def test_states_wait_for_their_pillar_and_old_pillar_is_removed(self):
        backend.__opts__["ext_pillar"] = [{"saltern": "all"}]
        self.assertRaises(pillar.NotServedError, self.served_pillar)
        self.server.pillar = {"p/init.sls": b"first"}
        self.release({"d/a": b"first"})
        self.server.pillar, self.server.pillar_damage = {"p/init.sls": b"second"}, b"!"
        with self.assertLogs(backend.log, "ERROR"):
            self.release({"d/a": b"second"})
        self.assertEqual((self.fetch("d/a"), self.served_pillar()), (b"first", b"first"))
        self.server.pillar_damage = b""
        for text in (b"second", b"third"):
            self.server.pillar = {"p/init.sls": text}
            self.release({"d/a": text})
            self.assertEqual((self.fetch("d/a"), self.served_pillar()), (text, text))
        kept = pathlib.Path(backend.__opts__["cachedir"], "saltern/pillar/blobs").iterdir()
        self.assertEqual({path.read_bytes() for path in kept}, {b"second", b"third"})

    def test_a_run_is_of_the_release_that_it_started_with(self):
        first, started = shelf.for_request(backend.__opts__).releases()["base"], time.time()
        self.release({"d/a": b"new"})
        now = shelf.for_request(backend.__opts__)
        self.assertEqual(now.release_at("base", started), first)
        self.assertEqual(now.release_at("base", time.time()), hashlib.sha256(b"new").hexdigest())

    def test_runs_that_cannot_be_sent_take_bounded_room(self):
        waiting = outbox.Outbox({})
        with mock.patch.object(outbox, "MAX_WAITING_BYTES", 30):
            for number in range(10):
                waiting.add({"n": number})
        with self.assertLogs(outbox.log, "WARNING"):
            self.assertEqual([json.loads(run)["n"] for run in waiting.take()], [7, 8, 9])

    def test_a_plain_authority_is_trusted_by_a_strict_python(self):
        folder = backend.__opts__["cachedir"]
        new_key = "openssl req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        pathlib.Path(folder, "names").write_text("subjectAltName=IP:127.0.0.1\n")
        for command in (
            f"{new_key} -x509 -subj /CN=authority -keyout ca.key -out ca.pem",
            f"{new_key} -x509 -subj /CN=stranger -keyout other.key -out other.pem",
            f"{new_key} -subj /CN=saltern -keyout key.pem -out request.pem",
            "openssl x509 -req -in request.pem -CA ca.pem -CAkey ca.key -CAcreateserial -extfile names -out cert.pem",
        ):
            subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(f"{folder}/cert.pem", f"{folder}/key.pem")
        self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        backend.__opts__["saltern_url"] = f"https://127.0.0.1:{self.server.server_port}"
        usual = ssl.create_default_context

        def as_from_python_3_13(**kwargs):
            strict = usual(**kwargs)
            strict.verify_flags |= ssl.VERIFY_X509_STRICT
            return strict

        with mock.patch.object(ssl, "create_default_context", as_from_python_3_13):
            backend.__opts__["saltern_ca_file"] = f"{folder}/other.pem"
            with self.assertLogs(backend.log, "ERROR"):
                self.release({"d/a": b"new"})
            backend.__opts__["saltern_ca_file"] = f"{folder}/ca.pem"
            backend.update()
        self.assertEqual(self.fetch("d/a"), b"new")


if __name__ == "__main__":
    unittest.main()
