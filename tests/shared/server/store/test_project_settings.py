"""Changing a project's stored settings."""

import pytest

from classmark.errors import Conflict, Invalid
from classmark.server.store import projects


def test_settings_left_out_keep_their_value_and_the_kind_is_fixed(database):
    with database.begin() as db:
        assert projects.put(db, "p", {"precision": 0.9})[1]
        project, created = projects.put(db, "p", {"collect": False})
        assert (created, project.settings.precision, project.settings.collect) == (False, 0.9, False)
        with pytest.raises(Conflict):
            projects.put(db, "p", {"kind": "clusters", "precision": None})
        with pytest.raises(Invalid, match="clusters"):
            projects.put(db, "p", {"clusters": 5})
