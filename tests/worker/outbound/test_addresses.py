import pytest

from classmark.errors import Invalid
from classmark.server.addresses import AddressRules

NOT_PUBLIC = """
    127.0.0.1 127.8.9.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.100
    198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fc00::1 fec0::1 ff0e::1 2001:db8::1
    ::ffff:127.0.0.1 ::ffff:a00:1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1
"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_an_address_that_is_not_public_is_refused(address):
    assert not AddressRules.parse("").allows("example.org", address)


@pytest.mark.parametrize("address", ["93.184.215.14", "2606:2800::1", "64:ff9b::93.184.215.14"])
def test_a_public_address_is_allowed(address):
    assert AddressRules.parse("").allows("example.org", address)


@pytest.mark.parametrize(
    ("host", "address", "allowed"),
    [
        ("wiki.internal", "192.168.0.1", True),
        ("wiki.internal.", "192.168.0.1", True),
        ("other.wiki.internal", "192.168.0.1", False),
        ("any", "10.1.200.3", True),
        ("any", "::ffff:10.1.200.3", True),
        ("any", "10.2.0.1", False),
        ("any", "::1", True),
    ],
)
def test_listed_hosts_and_networks_are_allowed(host, address, allowed):
    assert AddressRules.parse("Wiki.Internal, 10.1.0.0/16,::1,").allows(host, address) == allowed


@pytest.mark.parametrize("item", ["http://wiki", "wiki:8080", "10.0.0.256", "10.0.0.1/8", "10.1", "*", "a b"])
def test_a_bad_list_names_the_item(item):
    with pytest.raises(Invalid, match="CLASSMARK_FETCH_ALLOW") as raised:
        AddressRules.parse(f"localhost,{item}")
    assert repr(item) in str(raised.value)
