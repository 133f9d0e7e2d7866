// The table of pages. A view takes the context that main.js makes, and gives its nodes.

import { allows } from "./session.js";
import { add } from "./views/add.js";
import { analyses } from "./views/analyses.js";
import { analysis } from "./views/analysis.js";
import { categories } from "./views/categories.js";
import { clusters } from "./views/clusters.js";
import { documents } from "./views/documents.js";
import { model } from "./views/model.js";
import { models } from "./views/models.js";
import { newProject } from "./views/new-project.js";
import { overview } from "./views/overview.js";
import { projects } from "./views/projects.js";
import { reference } from "./views/reference.js";
import { review } from "./views/review.js";
import { settings } from "./views/settings.js";
import { sortFile } from "./views/sort-file.js";
import { stories } from "./views/stories.js";
import { training } from "./views/training.js";
import { tryIt } from "./views/try-it.js";

const SERVICE_PAGES = [
  { path: "", view: projects, scope: "submit" },
  { path: "new", view: newProject, scope: "admin" },
  { path: "api", view: reference, scope: "submit" },
];

// A page with `under` has no tab of its own. `needs` names a capability of the project.
const PROJECT_PAGES = [
  { path: "", tab: "Overview", view: overview, scope: "teach" },
  { path: "try", tab: "Try it", view: tryIt, scope: "submit" },
  { path: "sort", tab: "Sort a file", view: sortFile, scope: "submit" },
  { path: "review", tab: "Review", view: review, scope: "teach", needs: "uses_labels" },
  { path: "categories", tab: "Categories", view: categories, scope: "teach", needs: "uses_labels" },
  { path: "clusters", tab: "Clusters", view: clusters, scope: "teach", needs: "has_clusters" },
  { path: "stories", tab: "Stories", view: stories, scope: "teach", needs: "tracks_stories" },
  { path: "documents", tab: "Documents", view: documents, scope: "teach" },
  { path: "add", under: "documents", view: add, scope: "teach" },
  { path: "models", tab: "Models", view: models, scope: "teach", needs: "trains" },
  { path: "model", under: "models", view: model, scope: "teach", needs: "uses_labels" },
  { path: "training", under: "models", view: training, scope: "teach", needs: "trains" },
  { path: "analyses", tab: "Analyses", view: analyses, scope: "teach" },
  { path: "analysis", under: "analyses", view: analysis, scope: "teach" },
  { path: "settings", tab: "Settings", view: settings, scope: "admin" },
];

/** The pages that this key may open, in this project or outside any. */
export function openPages({ key, name, project }) {
  return (name ? PROJECT_PAGES : SERVICE_PAGES).filter(
    ({ scope, needs }) => allows(key, scope) && (!needs || project?.capabilities[needs]),
  );
}
