"""Stores projects and their settings, and gives the lock that orders changes to one project."""

import base64
import functools
import secrets
import urllib.parse
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, Engine, bindparam, delete, select, update

from classmark.errors import Conflict, Invalid, NotFound
from classmark.messages import catalogue, explanations
from classmark.messages.projects import KINDS, SETTING_RULES, Capabilities, Settings, capabilities_of
from classmark.server.store.database import upsert
from classmark.server.store.documents import categories, category_edits
from classmark.server.store.driver import first_row
from classmark.server.store.llm import endpoints
from classmark.server.store.tables import projects, versions


class ProjectRecord(NamedTuple):
    """A project's row. `held` says that a rollback has paused its scheduled trainings."""

    id: str
    name: str
    settings: Settings
    serving: int | None
    held: bool
    revision: int
    free_cluster_id: int
    cluster_names: dict[int, str]
    checksum: str | None  # of the serving version, if that is sound
    rename_revision: int = 0

    @property
    def capabilities(self) -> Capabilities:
        return capabilities_of(self.settings)


_ALL = select(
    *projects.c["id", "name", "settings", "serving", "held", "revision", "free_cluster_id", "cluster_names"],
    versions.c.checksum,
    projects.c.rename_revision,
).outerjoin_from(
    projects,
    versions,
    (versions.c.project_id == projects.c.id)
    & (versions.c.version == projects.c.serving)
    & (versions.c.state == "sound"),
)
_BY_NAME = _ALL.where(projects.c.name == bindparam("name"))


def find(db: Connection | Engine, name: str) -> ProjectRecord:
    """The project of a name. Given an engine, it looks outside any transaction, which is quicker."""
    row = (
        first_row(db, _BY_NAME, name=name)
        if isinstance(db, Engine)
        else db.execute(_BY_NAME, {"name": name}).first()
    )
    if row is None:
        raise NotFound("unknown_project", f"There is no project {name!r}.")
    return _cached_record(tuple(row))


def by_id(db: Connection, project_id: str) -> ProjectRecord:
    row = db.execute(_ALL.where(projects.c.id == project_id)).first()
    if row is None:
        raise NotFound("unknown_project", "The project has been deleted.")
    return _record(row)


def list_all(db: Connection) -> list[ProjectRecord]:
    """All projects, by name."""
    return [_record(row) for row in db.execute(_ALL.order_by(projects.c.name))]


def lock(db: Connection, project_id: str) -> ProjectRecord:
    """Lock the project until the transaction ends, and return it as it then stands.

    The lock is taken by a write, since SQLite has no other kind.
    """
    set_columns(db, project_id, held=projects.c.held)
    return by_id(db, project_id)


def set_columns(db: Connection, project_id: str, **values: Any) -> None:
    """Set columns of the project's row."""
    db.execute(update(projects).where(projects.c.id == project_id).values(values))


def mark_changed(db: Connection, project_id: str) -> None:
    """Count a change to what a training would read, so that the schedule trains again."""
    set_columns(db, project_id, revision=projects.c.revision + 1)


def put(db: Connection, name: str, given: dict[str, Any]) -> tuple[ProjectRecord, bool]:
    """Apply the given settings, creating the project if needed. Return it, and whether it was created."""
    new = upsert(db, projects).values(
        id=secrets.token_hex(6),
        name=name,
        settings="{}",
        webhook_secret="whsec_" + base64.b64encode(secrets.token_bytes(32)).decode(),
    )
    created = db.scalar(new.on_conflict_do_nothing().returning(projects.c.id)) is not None
    return change(db, name, given, created=created), created


def change(db: Connection, name: str, given: dict[str, Any], *, created: bool = False) -> ProjectRecord:
    """Apply the given settings to a project that exists. One that was just `created` may take any kind."""
    project = lock(db, find(db, name).id)
    settings = _merge(project.settings, given)
    if not created and settings.kind != project.settings.kind:
        raise Conflict(
            "kind_is_fixed",
            f"{name!r} is a {project.settings.kind} project. Make another for {settings.kind}.",
        )
    if not created and not project.capabilities.trains and settings.profile != project.settings.profile:
        raise Conflict("kind_is_fixed", "Running stories cannot change their profile. Make another project.")
    if settings.categories != project.settings.categories:
        described = category_edits.apply_setting(db, project.id, settings.categories or {})
        settings = msgspec.structs.replace(settings, categories=settings.categories and described)
    llm = endpoints.apply_setting(db, project.id, project.settings.llm, settings.llm)
    _save_settings(db, project, msgspec.structs.replace(settings, llm=llm))
    return find(db, name)


def follow_scheme(db: Connection, project_id: str, **others: Any) -> None:
    """After a change to the scheme, update the `categories` setting to match and mark the project changed.

    `others` are further settings to store with it, such as `rules`.
    """
    project = by_id(db, project_id)
    described = categories.load(db, project_id).setting()
    if described != (project.settings.categories or {}):
        others["categories"] = described or None
    _save_settings(db, project, msgspec.structs.replace(project.settings, **others))
    mark_changed(db, project_id)


def training_settings(settings: Settings) -> dict[str, Any]:
    """Return the settings that affect training, normalized so that equivalent ones compare equal."""
    values = {name: getattr(settings, name) for name, rules in SETTING_RULES.items() if rules.training}
    return values | {"features": settings.feature_names, "stop_words": sorted(settings.stop_words)}


def encode_config(settings: Settings) -> str:
    """Return the training settings as the JSON that a version stores.

    Default values are left out, so that adding a setting to classmark does not change the JSON.
    """
    defaults = training_settings(Settings())
    chosen = {name: value for name, value in training_settings(settings).items() if value != defaults[name]}
    return msgspec.json.encode(chosen, order="sorted").decode()


def changed_settings(settings: Settings, config: str) -> list[str]:
    """The names of the training settings that differ from a version's stored `config`."""
    before = training_settings(_decode_settings(config))
    return [name for name, value in training_settings(settings).items() if value != before[name]]


def with_config(project: ProjectRecord, config: str, names: Iterable[str] | None = None) -> ProjectRecord:
    """The project with the training settings of a version's stored `config`, or only those in `names`."""
    stored = _decode_settings(config)
    stored = msgspec.structs.replace(stored, features=stored.features or None)
    names = changed_settings(project.settings, config) if names is None else names
    values = {name: getattr(stored, name) for name in names}
    return project._replace(settings=msgspec.structs.replace(project.settings, **values))


def restore_config(db: Connection, project: ProjectRecord, config: str) -> None:
    """Restore the settings that shaped a version's model, from its `config`. The caller locks the project."""
    changed = changed_settings(project.settings, config)
    names = [name for name in changed if SETTING_RULES[name].training == "model"]
    _save_settings(db, project, with_config(project, config, names).settings)


def _save_settings(db: Connection, project: ProjectRecord, settings: Settings) -> None:
    set_columns(db, project.id, settings=msgspec.json.encode(settings).decode())
    if training_settings(settings) != training_settings(project.settings):
        mark_changed(db, project.id)


def remove(db: Connection, project_id: str) -> None:
    db.execute(delete(projects).where(projects.c.id == project_id))


def name_cluster(db: Connection, project_id: str, cluster: int, name: str | None) -> None:
    """Store the name that a person gave a cluster, or remove it if `name` is None."""
    names = lock(db, project_id).cluster_names | {cluster: name}
    kept = {cluster: name for cluster, name in names.items() if name}
    set_columns(db, project_id, cluster_names=msgspec.json.encode(kept).decode())


def webhook_secret(db: Connection, project_id: str) -> str:
    return str(db.scalar(select(projects.c.webhook_secret).where(projects.c.id == project_id)))


def drift_warnings(db: Connection, project_id: str) -> dict[str, str]:
    """Return the project's current drift warnings, keyed as in `drift.warnings`."""
    return dict(db.scalar(select(projects.c.drift).where(projects.c.id == project_id)) or {})


def _merge(current: Settings, given: dict[str, Any]) -> Settings:
    """The current settings with the given ones applied. Raise Invalid if the result is not allowed."""
    settings: Settings = explanations.convert(
        msgspec.to_builtins(current) | given, Settings, "invalid_setting"
    )
    for name, url in [("webhook", settings.webhook or ""), *(("feeds", url) for url in settings.feeds)]:
        try:
            urllib.parse.urlsplit(url)
        except ValueError:
            raise Invalid(
                "invalid_setting", f"`{name}` has a URL whose host is not valid: {url!r}.", name
            ) from None
    for name, rules in SETTING_RULES.items():
        kinds = [kind for kind, can in KINDS.items() if not rules.needs or getattr(can, rules.needs)]
        if getattr(settings, name) not in (None, [], False) and settings.kind not in kinds:
            raise Invalid(
                "invalid_setting",
                f"`{name}` applies to {' and '.join(kinds)} projects, not to {settings.kind}.",
                name,
            )
    if given.keys() & {"method", "features"}:  # only then, so an uninstalled extra blocks no other change
        catalogue.check("invalid_setting", settings.kind, settings.method, settings.feature_names)
    return settings


@functools.lru_cache(maxsize=1024)
def _decode_settings(stored: str) -> Settings:
    return msgspec.json.decode(stored, type=Settings)


def _record(row: Sequence[Any]) -> ProjectRecord:
    project_id, name, settings, serving, held, revision, free_id, names, checksum, rename_revision = row
    cluster_names = msgspec.json.decode(names, type=dict[int, str])
    return ProjectRecord(
        id=project_id,
        name=name,
        settings=_decode_settings(settings),
        serving=serving,
        held=bool(held),
        revision=revision,
        free_cluster_id=free_id,
        cluster_names=cluster_names,
        checksum=checksum,
        rename_revision=rename_revision,
    )


_cached_record = functools.lru_cache(maxsize=256)(_record)  # every job looks its project up
