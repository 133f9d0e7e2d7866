"""The routes that list, name and convert clusters, and list, name and merge stories."""

from classmark.errors import Conflict, Invalid
from classmark.messages.clusters import Cluster, Clusters, Conversion, Converted, Merging, Naming, StoryQuery
from classmark.server.ledger import retention
from classmark.server.services import services
from classmark.server.store import projects, stories, story_listing
from classmark.server.store.documents import filters
from classmark.server.store.training import clusters
from classmark_api import access
from classmark_api.routing import find_project, project_snapshot, project_transaction, route


@route("GET", "/v1/projects/<name>/clusters", "teach")
def list_clusters(name: str, query: StoryQuery) -> Clusters:
    """List the serving version's clusters or, in a project that tracks stories, its stories by growth."""
    with project_snapshot(name) as (db, project):
        if project.capabilities.tracks_stories:
            since = filters.parse_time(query.since, "since")
            listed = story_listing.list_stories(db, project, since, query.limit)
            return Clusters(listed, total=story_listing.count_stories(db, project, since))
        if query != StoryQuery():
            raise Invalid("invalid_request", f"`since` and `limit` choose stories, and {name!r} tracks none.")
        return clusters.listing(db, project)


@route("GET", "/v1/projects/<name>/clusters/<number:cluster>", "teach")
def get_cluster(name: str, cluster: int) -> Cluster:
    """Show a cluster, or a story, also one that is closed or has been merged."""
    with project_snapshot(name) as (db, project):
        if project.capabilities.tracks_stories:
            return story_listing.describe(db, project, cluster)
        return clusters.find(db, project, cluster)


@route("PUT", "/v1/projects/<name>/clusters/<number:cluster>", "teach")
def name_cluster(name: str, cluster: int, body: Naming) -> Cluster:
    """Name a cluster or a story. The name stays with its id through retrainings and merges."""
    with project_transaction(name) as (db, project):
        if project.capabilities.tracks_stories:
            stories.give_name(db, projects.lock(db, project.id), cluster, body.name)
            return story_listing.describe(db, project, cluster)
        projects.name_cluster(db, project.id, cluster, body.name)
        return clusters.find(db, projects.find(db, name), cluster)


@route("POST", "/v1/projects/<name>/merges", "teach")
def merge_stories(name: str, body: Merging) -> Cluster:
    """Merge stories into the oldest of them. It cannot be undone."""
    with project_transaction(name) as (db, project):
        if not project.capabilities.tracks_stories:
            raise Conflict("wrong_kind", f"{name!r} tracks no stories. Clusters merge by getting one name.")
        return story_listing.merge_and_describe(db, projects.lock(db, project.id), body.ids)


@route("POST", "/v1/projects/<name>/conversions", "admin", (201,))
def convert_clusters(name: str, body: Conversion) -> Converted:
    """Start a categories project from clusters, and queue its first training."""
    access.require_project(access.caller(), body.project)
    converted = clusters.convert(
        services().database,
        find_project(name),
        body,
        on_created=lambda: retention.clear_name(services().ledger, body.project),
    )
    services().wake("train")
    return converted
