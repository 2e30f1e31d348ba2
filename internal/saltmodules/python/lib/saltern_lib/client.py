"""Calls a saltern server, or whichever of its replicas answers."""

from __future__ import annotations

import json
import ssl
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Mapping
from http.client import HTTPException
from typing import IO, Any

TIMEOUT_SECONDS = 60


class ServerError(Exception):
    """The server is down, or has refused. status is that of the last answer, or 0."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class NoRedirects(urllib.request.HTTPRedirectHandler):
    """The token would follow a redirect to any host."""

    def redirect_request(self, *_args: Any, **_kwargs: Any) -> None:
        return None


class Client:
    """Takes saltern_url, saltern_token_file and saltern_ca_file from Salt's settings."""

    def __init__(self, opts: Mapping[str, Any]) -> None:
        urls = opts.get("saltern_url")
        if not urls or not opts.get("saltern_token_file"):
            raise ServerError("set saltern_url and saltern_token_file in the master's configuration")
        self.urls = [url.strip().rstrip("/") for url in (urls.split(",") if isinstance(urls, str) else urls)]
        try:
            with open(opts["saltern_token_file"], encoding="utf-8-sig") as file:
                self.token = file.read().strip()
            # Reading the system's authorities costs more than all the rest of an update that finds nothing new.
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            if not all(url.startswith("http://") for url in self.urls):
                context = ssl.create_default_context(cafile=opts.get("saltern_ca_file"))
        except (OSError, UnicodeError) as error:
            raise ServerError(f"cannot read saltern_token_file or saltern_ca_file: {error}") from error
        if opts.get("saltern_ca_file"):
            # From Python 3.13, this check refuses an authority without keyUsage, as `openssl req -x509` makes them.
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self.opener = urllib.request.build_opener(NoRedirects, urllib.request.HTTPSHandler(context=context))

    def open(self, path: str, body: bytes | None = None, **query: str) -> IO[bytes]:
        """Sends a GET, or with a body a POST, which must do no harm if it arrives twice."""
        failures, status = [], 0
        for url in list(self.urls):
            target = f"{url}{path}?{urllib.parse.urlencode(query)}"
            request = urllib.request.Request(target, body, {"Authorization": f"Bearer {self.token}"})
            try:
                answer: IO[bytes] = self.opener.open(request, timeout=TIMEOUT_SECONDS)
            except urllib.error.HTTPError as error:
                failures.append(f"{url}: {detail_of(error)}")
                status = error.code
            except (OSError, HTTPException) as error:
                failures.append(f"{url}: {error}")
            else:
                return answer
            self.urls.append(self.urls.pop(0))
        raise ServerError("; ".join(failures), status)

    def json(self, path: str, body: bytes | None = None, **query: str) -> Any:
        """Returns the answer's data."""
        with self.open(path, body, **query) as answer:
            try:
                return json.load(answer)
            except (OSError, HTTPException, ValueError) as error:
                raise ServerError(f"the answer to {path} is not saltern's JSON: {error}") from error


def detail_of(error: urllib.error.HTTPError) -> str:
    try:
        with error:
            return str(json.load(error)["detail"])
    except (OSError, ValueError, KeyError, TypeError):
        return str(error)
