"""The routes that list, name and convert clusters, and list stories."""

from classmark.messages.clusters import Cluster, Clusters, Conversion, Converted, Naming
from classmark.server.ledger import retention
from classmark.server.services import services
from classmark.server.store import projects
from classmark.server.store.training import clusters
from classmark_api import access
from classmark_api.routing import find_project, project_snapshot, project_transaction, route


@route("GET", "/v1/projects/<name>/clusters", "teach")
def list_clusters(name: str) -> Clusters:
    """List the serving version's clusters or, in a stories project, the running stories by growth."""
    with project_snapshot(name) as (db, project):
        return clusters.listing(db, project)


@route("PUT", "/v1/projects/<name>/clusters/<number:cluster>", "teach")
def name_cluster(name: str, cluster: int, body: Naming) -> Cluster:
    """Name a cluster. The name stays with its id through retrainings."""
    with project_transaction(name) as (db, project):
        projects.name_cluster(db, project.id, cluster, body.name)
        return clusters.find(db, projects.find(db, name), cluster)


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
