// The start page, which lists the projects.

import { go, projectAddress } from "../address.js";
import { call } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { form, link, projectNameField } from "../parts/controls.js";
import { pageHead } from "../parts/layout.js";
import { badge, empty, notice } from "../parts/notices.js";
import { isUntrained } from "../parts/untrained.js";
import { newProject } from "./new-project.js";

export async function projects(context) {
  const { key, may } = context;
  if (key.project) {
    location.replace(projectAddress(key.project));
    return pageHead(key.project);
  }
  if (!may("teach")) return askForName();
  const [{ projects: all }, { problems }] = await Promise.all([
    call("GET", "v1/projects"),
    call("GET", "v1/status"),
  ]);
  if (!all.length && may("admin")) return newProject(context, "Welcome to classmark");
  return [
    pageHead(
      "Projects",
      "Each one sorts its own documents in its own way.",
      may("admin") && link("New project", "#/new", "primary"),
    ),
    problems.map((problem) => notice("warn", problem)),
    all.length
      ? h("div.tiles", all.map(tile))
      : empty("No projects yet", "Someone with an admin key can make the first."),
  ];
}

function tile(project) {
  const { name, kind, model, documents, warnings } = project;
  return h(
    "a.card",
    { href: projectAddress(name) },
    h("div", h("h2", name), h("p.muted", count(documents.labelled + documents.unlabelled, "document"))),
    h(
      "div.row",
      badge(kind),
      isUntrained(project) && badge("Not trained", "info"),
      model && badge(`Version ${model}`, "good"),
      warnings.length > 0 && badge(count(warnings.length, "warning"), "warn"),
    ),
  );
}

function askForName() {
  const [nameField, name] = projectNameField();
  return h(
    "section.card.narrow",
    h("h1", "Open a project"),
    h("p.muted", "Your key can try texts, but cannot list the projects."),
    form(nameField, "Open", () => go(projectAddress(name.value))),
  );
}
