"""Shares out a fetcher's concurrent requests, so that no project and no host takes them all."""

import collections
from collections.abc import Iterable

MAX_IN_FLIGHT = 128
_HOST_SHARE = 8


class RequestSlots:
    """Counts the requests in flight, by project and host, and decides whether another may start.

    A project may start one while it holds fewer slots than are free, so alone it gets half of them. Its
    requests to one host are limited to an eighth of the slots that it may still take.
    """

    def __init__(self, held: Iterable[tuple[str, str]]) -> None:
        """`held` has a project's id and a host for each request in flight."""
        self._hosts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
        self._projects: collections.Counter[str] = collections.Counter()
        self._free = MAX_IN_FLIGHT
        for project_id, host in held:
            self.take(project_id, host)

    def left_for(self, project_id: str) -> int:
        """How many more slots the project may take."""
        return max(0, (self._free - self._projects[project_id] + 1) // 2)

    def has_space(self, project_id: str, host: str) -> bool:
        """Whether the project may take another slot for this host."""
        return self._hosts[project_id][host] * _HOST_SHARE < self.left_for(project_id)

    def full_hosts(self, project_id: str) -> list[str]:
        """The hosts for which the project may take no more."""
        return [host for host in self._hosts[project_id] if not self.has_space(project_id, host)]

    def take(self, project_id: str, host: str) -> None:
        """Take a slot, whether or not one is free."""
        self._hosts[project_id][host] += 1
        self._projects[project_id] += 1
        self._free -= 1

    def try_take(self, project_id: str, host: str) -> bool:
        """Take a slot if the project and the host may have one, and say whether they may."""
        if space := self.has_space(project_id, host):
            self.take(project_id, host)
        return space
