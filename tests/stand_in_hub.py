"""As much of the Hub's HTTP interface as pushing and pulling needs, in memory and on loopback."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse

COMMIT = "a" * 40


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.large_files = {}
        self.repos = {}  # by id: {"private": bool, "files": {path: bytes}}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, content, status=200, **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), "X-Repo-Commit": COMMIT, **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def route(self):
        path = unquote(urlparse(self.path).path)
        name, action, rest = re.match(
            r"(?:/api)?(?:/models|/datasets)?/([^/]+/[^/]+)/?([^/]*)/?[^/]*/?(.*)", path
        ).groups()
        return name, self.server.repos.get(name), action, rest

    def entries(self, repo, keep):
        return [
            {"type": "file", "path": path, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}
            for path, content in repo["files"].items()
            if keep(path)
        ]

    def do_GET(self):
        name, repo, action, rest = self.route()
        if repo is None:
            self.answer({}, 404, X_Error_Code="RepoNotFound")
        elif action == "resolve" and rest in repo["files"]:
            self.answer(repo["files"][rest], ETag=hashlib.sha1(repo["files"][rest]).hexdigest())
        elif action == "tree" and (found := self.entries(repo, lambda path: path.startswith(rest))):
            folders = {path.rpartition("/")[0] for path in repo["files"] if "/" in path and not rest}
            self.answer(found + [{"type": "directory", "path": folder, "oid": COMMIT} for folder in folders])
        elif action == "tree" and not rest:
            self.answer([])
        elif action in ("tree", "resolve"):
            self.answer({}, 404, X_Error_Code="EntryNotFound")
        else:
            siblings = [{"rfilename": path} for path in repo["files"]]
            self.answer({"id": name, "sha": COMMIT, "private": repo["private"], "siblings": siblings})

    do_HEAD = do_GET

    def do_PUT(self):
        self.server.large_files[self.path[1:]] = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer({})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.endswith("validate-yaml"):
            return self.answer({})
        if self.path.endswith("repos/create"):
            wish = json.loads(body)
            name = f"{wish['organization']}/{wish['name']}"
            private = bool(wish.get("private")) or wish.get("visibility") == "private"
            self.server.repos.setdefault(name, {"private": private, "files": {}})
            return self.answer({"url": f"{self.server.address}/{'datasets/' * (wish.get('type') == 'dataset')}{name}"})
        if self.path.endswith("lfs/objects/batch"):
            wanted = json.loads(body)["objects"]
            objects = [o | {"actions": {"upload": {"href": f"{self.server.address}/{o['oid']}"}}} for o in wanted]
            return self.answer({"transfer": "basic", "objects": objects})
        name, repo, action, _ = self.route()
        if action == "preupload":
            files = json.loads(body)["files"]
            return self.answer(
                {
                    "files": [
                        {
                            "path": f["path"],
                            "uploadMode": "regular" if f["path"].endswith((".md", ".json")) else "lfs",
                            "shouldIgnore": False,
                        }
                        for f in files
                    ]
                }
            )
        if action == "paths-info":
            return self.answer(self.entries(repo, lambda path: path in unquote(body.decode())))
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                repo["files"][line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            if line["key"] == "lfsFile":
                repo["files"][line["value"]["path"]] = self.server.large_files[line["value"]["oid"]]
        return self.answer({"commitUrl": f"{self.server.address}/{name}/commit/{COMMIT}", "commitOid": COMMIT})
