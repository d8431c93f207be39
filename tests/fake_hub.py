"""A loopback server that answers the calls huggingface_hub makes to download and to commit."""

import base64
import hashlib
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

TOKEN = "test-token"


class FakeHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.commits = {}  # repository -> {commit hash: {path: content}}, oldest first
        self.large_files = {}
        self.gated = set()
        self.private = set()
        self.page = None  # a status, with which a proxy's page takes the place of every answer


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, content, status=200, **headers):
        if self.server.page:
            content, status, headers = b"<html>Please wait</html>", self.server.page, {}
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {**headers, "Content_Length": len(body)}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def describe(self, repository):
        commits = self.server.commits.get(repository)
        if commits is None:
            return self.reply({}, 401, X_Error_Code="RepoNotFound")
        head = next(reversed(commits), None)
        files = [{"rfilename": name} for name in commits.get(head, ())]
        is_private = repository in self.server.private
        self.reply({"id": repository, "sha": head, "private": is_private, "siblings": files})

    def create(self, request):
        repository = f"{request['organization']}/{request['name']}"
        exists = repository in self.server.commits
        if not exists and request.get("visibility") == "private":
            self.server.private.add(repository)
        self.server.commits.setdefault(repository, {})
        self.reply({"url": f"{self.server.url}/{repository}"}, 409 if exists else 200)

    def do_GET(self):
        if self.path.startswith("/api/models/"):
            return self.describe(urlsplit(self.path).path.removeprefix("/api/models/"))
        repository, _, rest = urlsplit(self.path).path[1:].partition("/resolve/")
        revision, _, name = rest.partition("/")
        commits = self.server.commits.get(repository)
        if repository in self.server.gated:
            return self.reply({}, 403, X_Error_Code="GatedRepo")
        if not commits:
            return self.reply({}, 401, X_Error_Code="RepoNotFound")
        commit = list(commits)[-1] if revision == "main" else revision
        if commit not in commits:
            return self.reply({}, 404, X_Error_Code="RevisionNotFound")
        if name not in commits[commit]:
            return self.reply({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=commit)
        content = commits[commit][name]
        self.reply(content, ETag=f'"{hashlib.sha256(content).hexdigest()}"', X_Repo_Commit=commit)

    do_HEAD = do_GET

    def do_PUT(self):
        self.server.large_files[self.path.split("/")[-1]] = self.body()
        self.reply({})

    def do_POST(self):
        path, body, url = urlsplit(self.path).path, self.body(), self.server.url
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return self.reply({"error": "Invalid credentials"}, 401)
        if "/commit/" in path:
            return self.commit(path.removeprefix("/api/models/").split("/commit/")[0], body)
        request = json.loads(body)
        if path == "/api/repos/create":
            return self.create(request)
        if "/preupload/" in path:
            for file in request["files"]:
                mode = "lfs" if file["path"].endswith(".safetensors") else "regular"
                file.update(uploadMode=mode, shouldIgnore=False)
        for large in request.get("objects", []):
            large["actions"] = {"upload": {"href": f"{url}/large/{large['oid']}"}}
        self.reply(request)

    def commit(self, repository, body):
        files = {}
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "lfsFile":
                files[line["value"]["path"]] = self.server.large_files[line["value"]["oid"]]
        commit = hashlib.sha1(body).hexdigest()
        self.server.commits.setdefault(repository, {})[commit] = files
        url = f"{self.server.url}/{repository}/commit/{commit}"
        self.reply({"commitUrl": url, "commitOid": commit})
