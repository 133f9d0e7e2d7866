"""Writes Compose's random secrets at its first start. Each server's volume gets only that server's own."""

import secrets
from pathlib import Path

from classmark.environment import Environment


def share(path: str, text: str) -> None:
    """Write a file under /secrets, readable by whichever user the server's image runs as."""
    file = Path("/secrets", path)
    file.write_text(text)
    file.chmod(0o644)


def main() -> None:
    keep = Environment(home=Path("/secrets/classmark")).read_or_create
    redis, postgres = (keep(f"{server}-password", secrets.token_hex(24)) for server in ("redis", "postgres"))
    keep("classmark_api_key", secrets.token_urlsafe(32))
    keep("classmark_redis_url", f"redis://:{redis}@redis:6379/0")
    keep("classmark_database_url", f"postgresql://classmark:{postgres}@postgres:5432/classmark")
    share("redis/redis.conf", f"requirepass {redis}\n")
    share("postgres/password", postgres)


if __name__ == "__main__":
    main()
