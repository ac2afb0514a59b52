"""A stand-in for the Hugging Face hub on loopback, which serves folders as repositories.

huggingface_hub reads its endpoint and cache folder once, on import. Give a child process
``env=hub.env(cache)``, or call ``hub.patch(monkeypatch, cache)`` to redirect this one.
"""

import hashlib
import re
from urllib.parse import unquote, urlsplit

from tests.alm.server import Response, Server

ROUTE = re.compile(
    r"(?:/api)?(?:/datasets|/models)?/(?P<repo>[^/]+/[^/]+)"
    r"(?:/(?P<action>revision|tree|resolve)/[^/]+(?:/(?P<name>.+))?)?"
)


class HubServer(Server):
    """Serves ``{"owner/name": folder}``. Repositories named in ``gated`` refuse downloads."""

    def __init__(self, repositories, *, gated=()):
        super().__init__(self._answer)
        self.repositories = repositories
        self.gated = gated
        self.downloaded = []

    def env(self, cache):
        return {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(cache),
            "HF_HUB_CACHE": str(cache),
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
            "HF_HUB_OFFLINE": "0",
        }

    def patch(self, monkeypatch, cache):
        from huggingface_hub import constants, hf_api

        template = self.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", self.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(hf_api.api, "endpoint", self.url)

    def _answer(self, request):
        route = ROUTE.fullmatch(unquote(urlsplit(request.path).path))
        if route is None or route["repo"] not in self.repositories:
            return _error(404, "RepoNotFound")
        folder = self.repositories[route["repo"]]
        files = {
            path.relative_to(folder).as_posix(): path.read_bytes()
            for path in sorted(folder.rglob("*"))
            if path.is_file()
        }
        commit = _digest("".join(name + _digest(files[name]) for name in files).encode())
        if route["action"] == "tree":
            return Response(
                [
                    {"type": "file", "path": name, "size": len(content), "oid": _digest(content)}
                    for name, content in files.items()
                    if name.startswith(route["name"] or "")
                ]
            )
        if route["action"] != "resolve":
            siblings = [{"rfilename": name} for name in files]
            return Response({"id": route["repo"], "sha": commit, "siblings": siblings})
        if route["repo"] in self.gated:
            return _error(403, "GatedRepo")
        if route["name"] not in files:
            return _error(404, "EntryNotFound")
        if request.method == "GET":
            self.downloaded.append(route["name"])
        content = files[route["name"]]
        return Response(content, headers={"X-Repo-Commit": commit, "ETag": f'"{_digest(content)}"'})


def _digest(content):
    return hashlib.sha1(content).hexdigest()


def _error(status, code):
    return Response({"error": code}, status, {"X-Error-Code": code})
