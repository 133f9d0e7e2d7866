from classmark.messages import operations
from classmark_cli.commands import keys


def test_the_command_offers_every_scope():
    assert keys.Scope == operations.Scope
