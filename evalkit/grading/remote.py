"""The client of `evalkit serve`. It needs no verifier."""

import json
import os
import time
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import httpx2

from evalkit.errors import InputError, ToolchainError
from evalkit.grading.protocol import MAX_BYTES, TOKEN_VARIABLE, Item, Result

CHUNK = 256
"""The most items in one request, so that many clients share the queue."""
RETRIES = 5


class Remote:
    def __init__(self, url: str) -> None:
        parts = urlsplit(str(url))
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            raise InputError(f"url must be like http://localhost:8000. A token belongs in {TOKEN_VARIABLE}.")
        self.url = url.rstrip("/")

    def grade(self, items: list[Item]) -> list[Result]:
        return [result for chunk in _chunks(items) for result in self._post(chunk)]

    def _post(self, body: bytes) -> Any:
        """Grading twice does no harm, so a lost connection is tried again. A full queue is waited out."""
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        headers = {"content-type": "application/json"} | ({"authorization": f"Bearer {token}"} if token else {})
        failures = 0
        while True:
            try:
                response = _client(os.getpid()).post(f"{self.url}/grade", content=body, headers=headers)
            except httpx2.TransportError as error:
                if (failures := failures + 1) > RETRIES:
                    raise ToolchainError(f"no grader answers at {self.url}: {error}.") from None
                time.sleep(0.1 * 2**failures)
                continue
            if response.status_code == httpx2.codes.TOO_MANY_REQUESTS:
                time.sleep(1)
            elif response.is_success:
                return response.json()
            else:
                raise InputError(f"{self.url} answers with status {response.status_code}: {response.text[:300]}")


@lru_cache(maxsize=1)
def _client(process: int) -> httpx2.Client:
    """Return a client for this process. A forked child must not share its parent's connections."""
    return httpx2.Client(timeout=httpx2.Timeout(None, connect=10), limits=httpx2.Limits(), trust_env=False)


def _chunks(items: list[Item]) -> Iterator[bytes]:
    chunk: list[str] = []
    size = 0
    for text in map(json.dumps, items):
        if chunk and (len(chunk) == CHUNK or size + len(text) > MAX_BYTES // 2):
            yield f"[{','.join(chunk)}]".encode()
            chunk, size = [], 0
        chunk.append(text)
        size += len(text)
    if chunk:
        yield f"[{','.join(chunk)}]".encode()
