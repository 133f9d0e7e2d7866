"""Shares out what a fetcher can have in hand, so that no project and no host takes all of it."""

import collections
from collections.abc import Iterable

MOST_IN_HAND = 128
_HOST_SHARE = 8


class Room:
    """A project may hold as many as are free, and a host an eighth of what its project may still take."""

    def __init__(self, held: Iterable[tuple[str, str]]) -> None:
        """`held` has a project's id and a host for each thing in hand."""
        self._hosts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
        self._projects: collections.Counter[str] = collections.Counter()
        self._free = MOST_IN_HAND
        for project_id, host in held:
            self.take(project_id, host)

    def left_for(self, project_id: str) -> int:
        return max(0, (self._free - self._projects[project_id] + 1) // 2)

    def has_space(self, project_id: str, host: str) -> bool:
        return self._hosts[project_id][host] * _HOST_SHARE < self.left_for(project_id)

    def full_hosts(self, project_id: str) -> list[str]:
        return [host for host in self._hosts[project_id] if not self.has_space(project_id, host)]

    def take(self, project_id: str, host: str) -> None:
        self._hosts[project_id][host] += 1
        self._projects[project_id] += 1
        self._free -= 1

    def admit(self, project_id: str, host: str) -> bool:
        """Take a place if there is one."""
        if space := self.has_space(project_id, host):
            self.take(project_id, host)
        return space
