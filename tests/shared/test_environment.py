import pytest

from classmark.environment import Environment, read_environment
from classmark.errors import Invalid


def test_a_variable_outranks_its_secret_file(tmp_path, monkeypatch):
    (tmp_path / "classmark_api_key").write_text("from-a-file\n")
    monkeypatch.setenv("CLASSMARK_SECRETS", str(tmp_path))
    monkeypatch.setenv("CLASSMARK_API_KEY", "")
    assert read_environment().master_key() == "from-a-file"
    monkeypatch.setenv("CLASSMARK_API_KEY", "from-a-variable")
    assert read_environment().master_key() == "from-a-variable"


@pytest.mark.parametrize("name", ["CLASSMARK_SECRETS", "CLASSMARK_REDIS_URL", "CLASSMARK_PROJECT_MEMORY"])
def test_a_bad_variable_is_named(name, monkeypatch):
    monkeypatch.setenv(name, "no-such-thing")
    with pytest.raises(Invalid, match=f"{name}: "):
        read_environment()


def test_a_kept_secret_is_private_and_stays(tmp_path):
    environment = Environment(home=tmp_path)
    assert [environment.read_or_create("secret", value) for value in ("first", "second")] == [
        "first",
        "first",
    ]
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600]


def test_an_emptied_key_file_is_no_key(tmp_path):
    (tmp_path / "api-key").touch()
    with pytest.raises(Invalid, match="api-key is empty"):
        Environment(home=tmp_path, api_key=None).master_key()


def test_the_port_variable_that_kubernetes_sets_for_a_service_is_ignored(monkeypatch):
    monkeypatch.setenv("CLASSMARK_REDIS_PORT", "tcp://10.0.0.11:6379")
    assert read_environment().redis_port is None
