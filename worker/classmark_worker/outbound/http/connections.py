"""Opens outbound connections, and refuses private addresses (protection against SSRF)."""

import asyncio
import socket
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import httpcore

from classmark.server.addresses import AddressRules
from classmark_worker.outbound.http.failures import FetchError

CONNECT_SECONDS = 5  # for each of a host's addresses

Resolver = Callable[[bytes], list[str]]
# Lookups have their own threads, so that a slow name server delays no storage call.
_lookups = ThreadPoolExecutor(128, "dns")


def resolve(host: bytes) -> list[str]:
    """Look up a host's IP addresses."""
    return [str(address[0]) for *_, address in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


class GuardedBackend(httpcore.AnyIOBackend):
    """A network backend that connects only to the addresses that the rules allow.

    It connects to the very address that it checked, so DNS rebinding cannot swap it for another.
    """

    def __init__(self, rules: AddressRules, resolver: Resolver = resolve) -> None:
        self._rules, self._resolver = rules, resolver

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore.SOCKET_OPTION] | None = None,
    ) -> httpcore.AsyncNetworkStream:
        allowed = [address for address in await self._addresses(host) if self._rules.allows(host, address)]
        if not allowed:
            raise FetchError(
                "address_refused",
                "The host has no public address. To reach it anyway, list it in CLASSMARK_FETCH_ALLOW.",
            )
        for address in allowed:
            try:
                return await super().connect_tcp(address, port, CONNECT_SECONDS)
            except (httpcore.ConnectError, httpcore.ConnectTimeout):
                continue
        raise FetchError("connection_failed", "The host accepts no connection.", retryable=True)

    async def _addresses(self, host: str) -> list[str]:
        try:
            return await asyncio.get_running_loop().run_in_executor(_lookups, self._resolver, host.encode())
        except OSError as error:
            raise FetchError(
                "unknown_host",
                f"The host's name did not resolve: {error.strerror}.",
                retryable=error.errno != socket.EAI_NONAME,
            ) from None
