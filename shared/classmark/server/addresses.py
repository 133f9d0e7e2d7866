"""Decides which addresses may be fetched or called back: public ones, and those in CLASSMARK_FETCH_ALLOW."""

import re
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import NamedTuple, Self

from classmark.errors import Invalid

_HOST_NAME = re.compile(r"([a-z0-9_-]+\.)*[a-z_][a-z0-9_-]*")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
_PROTOCOL_ASSIGNMENTS = IPv4Network("192.0.0.0/24")  # older Pythons call most of it global


class AddressRules(NamedTuple):
    """The private hosts and networks that may be contacted, besides all public addresses."""

    hosts: frozenset[str]
    networks: tuple[IPv4Network | IPv6Network, ...]

    @classmethod
    def parse(cls, allowed: str) -> Self:
        """Parse the comma-separated list in CLASSMARK_FETCH_ALLOW."""
        hosts, networks = set(), []
        for item in filter(None, map(str.strip, allowed.lower().split(","))):
            if _HOST_NAME.fullmatch(name := item.removesuffix(".")):
                hosts.add(name)
                continue
            try:
                networks.append(ip_network(item))
            except ValueError:
                raise Invalid(
                    "invalid_environment",
                    f"CLASSMARK_FETCH_ALLOW: {item!r} is not a host name, an address or a network. "
                    "Write a list such as wiki.internal,192.168.1.7,10.0.0.0/8 with no scheme or port.",
                ) from None
        return cls(frozenset(hosts), tuple(networks))

    def allows(self, host: str, resolved: str) -> bool:
        """Return whether a connection may go to `resolved`, an address of `host`."""
        address = _destination(ip_address(resolved))
        return (
            _is_public(address)
            or host.removesuffix(".") in self.hosts
            or any(address in network for network in self.networks)
        )


def _destination(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """Return the IPv4 address that an IPv6 address wraps, or else the address itself."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        return address.is_global and address in _GLOBAL_UNICAST
    return address.is_global and not address.is_multicast and address not in _PROTOCOL_ASSIGNMENTS
