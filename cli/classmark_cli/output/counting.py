"""Writes a count with its noun."""


def counted(number: int, noun: str) -> str:
    """Return text such as "1 document" or "2,000 documents"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
