import subprocess

from classmark.messages import operations
from classmark_cli.commands import keys
from tests.servers import COMMAND, PUBLISHED_REDIS_PORT


def test_the_command_offers_every_scope():
    assert keys.Scope == operations.Scope


def test_a_consume_key_names_the_port_on_which_compose_publishes_redis(service, news):
    def redis_address(**variables):
        variables = service.variables | {"CLASSMARK_URL": service.url, **variables}
        command = [COMMAND, "keys", "create", "--scope", "consume", "--project", news]
        return subprocess.check_output(command, env=variables, text=True).strip().rpartition("@")[2]

    assert redis_address(CLASSMARK_REDIS_PORT="") == f"localhost:{PUBLISHED_REDIS_PORT}"  # the API's own
    assert redis_address(CLASSMARK_REDIS_PORT="6390") == "localhost:6390"
