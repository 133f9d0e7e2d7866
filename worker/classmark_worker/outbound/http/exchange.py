"""Sends one HTTP request and reads its response, within limits of time and size.

It goes to httpcore directly: httpx's client takes no network backend, reads proxy variables, keeps
cookies between projects, and decompresses without a bound.
"""

import asyncio
import contextlib
import functools
import importlib.metadata
import ssl
import zlib
from collections.abc import AsyncIterator

import httpcore
import httpx

from classmark.server.addresses import AddressRules
from classmark_worker.outbound.http.connections import GuardedBackend, Resolver, resolve
from classmark_worker.outbound.http.failures import FetchError

PRODUCT = "classmark"
USER_AGENT = f"{PRODUCT}/{importlib.metadata.version('classmark')} (self-hosted page categorizer)"

Pool = httpcore.AsyncConnectionPool
_ssl_context = functools.cache(httpx.create_ssl_context)


def open_pool(allowed: str, resolver: Resolver = resolve) -> Pool:
    """Return a connection pool that reaches public addresses, and the hosts listed in `allowed`."""
    backend = GuardedBackend(AddressRules.parse(allowed), resolver)
    return Pool(
        _ssl_context(),
        max_connections=None,
        max_keepalive_connections=32,
        keepalive_expiry=4,
        network_backend=backend,
    )


@contextlib.asynccontextmanager
async def send(pool: Pool, request: httpx.Request, seconds: float) -> AsyncIterator[httpx.Response]:
    """Send a request and yield its response with the body unread. `seconds` covers reading it too."""
    url = request.url
    request.headers["User-Agent"] = USER_AGENT
    if url.userinfo:
        request = next(httpx.BasicAuth(url.username, url.password).auth_flow(request))
    target = httpcore.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)
    try:
        async with (
            asyncio.timeout(seconds),
            pool.stream(
                request.method, target, headers=request.headers.raw, content=request.content or None
            ) as answer,
        ):
            yield httpx.Response(
                answer.status, headers=answer.headers, content=answer.aiter_stream(), request=request
            )
    except TimeoutError:
        raise FetchError("fetch_timeout", "The server did not answer in time.", retryable=True) from None
    except (httpcore.NetworkError, httpcore.ProtocolError, OSError, UnicodeError) as error:
        raise _network_error(error) from None


async def read_body(response: httpx.Response, limit: int) -> bytes:
    """Read and decompress a body. One that is over `limit` is cut off at `limit + 1` bytes."""
    coding = response.headers.get("content-encoding", "").lower()
    if coding in ("br", "zstd", "compress") or "," in coding:
        raise FetchError("bad_response", "The server compressed its answer in a way that was not asked for.")
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32) if coding in ("gzip", "x-gzip", "deflate") else None
    body = bytearray()
    async for part in response.aiter_raw():
        room = limit + 1 - len(body)
        try:
            body += inflater.decompress(part, room) if inflater else part[:room]
        except zlib.error:
            raise FetchError("bad_response", "The answer's compressed data is damaged.") from None
        if len(body) > limit or (inflater and inflater.unused_data):
            return bytes(body)
    if inflater and body and not inflater.eof:
        raise FetchError("connection_failed", "The answer was cut short.", retryable=True)
    return bytes(body)


def _network_error(error: Exception) -> FetchError:
    """Translate a network or TLS error, which httpcore wraps in its own, into a FetchError."""
    cause = error.args[0] if error.args and isinstance(error.args[0], Exception) else error
    if isinstance(cause, ssl.SSLCertVerificationError):
        return FetchError(
            "tls_failed", f"The certificate is not trusted: {cause.verify_message.rstrip('.')}."
        )
    if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):
        return FetchError("tls_failed", f"No secure connection could be agreed on: {cause.reason}.")
    return FetchError(
        "connection_failed", "The connection broke before a whole HTTP answer came.", retryable=True
    )
