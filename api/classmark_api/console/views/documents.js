// A project's stored documents, with search and filters.

import { fill, h } from "../dom.js";
import { ago, count, number, sum } from "../format.js";
import { suggestCategories } from "../parts/category-search.js";
import { button, field, link, select } from "../parts/controls.js";
import { documentRow } from "../parts/document-list.js";
import { downloadDocumentsButton } from "../parts/downloads.js";
import { pageHead } from "../parts/layout.js";
import { empty, notice, working } from "../parts/notices.js";

const PAGE_SIZE = 30;
const LISTED_CATEGORIES = 200; // more are typed and searched for
const STATES = [
  ["", "Labelled or not"],
  ["true", "Labelled"],
  ["false", "Not labelled"],
];
const STATUSES = [
  ["", "Sure or not"],
  ["ok", "Sure"],
  ["unsure", "Unsure"],
];
const FILTERS = ["search", "label", "labelled", "answer", "status", "since", "until", "metadata"];
const SUBSETS = { batch: "of one batch", cluster: "of one story", labelled_by: "of one labeller" };

export async function documents(context) {
  const { project, query, address } = context;
  const filter = Object.fromEntries([...FILTERS, ...Object.keys(SUBSETS)].map((name) => [name, query[name]]));
  const counts = project.documents;
  const total = sum(Object.values(counts));
  const labelling = project.capabilities.uses_labels;
  const summary = `${count(total, "document")}${labelling ? `, ${number(counts.labelled)} of them labelled` : ""}.`;
  const isStory = query.cluster && project.capabilities.tracks_stories;
  let listed;
  const download = total > 0 && downloadDocumentsButton(context, () => listed);
  const head = isStory
    ? await storyHead(context, download)
    : pageHead("Documents", summary, download, link("Add documents", address("add"), "primary"));
  if (!total)
    return [
      head,
      project.collect
        ? empty("No documents yet", "Those that you add, and those sent to be sorted, are kept here.")
        : empty("No documents are kept", "This project does not keep the documents that it sorts."),
    ];

  const place = h("section.card");
  const { answers, clusterNames } = await knownAnswers(context);
  function show(chosen) {
    const wanted = { ...filter, ...chosen };
    if (chosen) history.replaceState(null, "", address("documents", wanted));
    listed = apiQuery(wanted);
    return listIn(place, { ...context, clusterNames }, listed);
  }
  await show();
  const subset = Object.keys(SUBSETS).find((name) => filter[name]);
  return [
    head,
    filterBar(context, filter, answers, show),
    subset &&
      !isStory &&
      notice("info", `Only those ${SUBSETS[subset]}. `, h("a", { href: address("documents") }, "Show all")),
    place,
  ];
}

async function storyHead({ api, query, address }, download) {
  const { id, name, size, first } = await api.get(`clusters/${encodeURIComponent(query.cluster)}`);
  const summary = `A story of ${count(size, "article")}, which began ${ago(first)}.`;
  return pageHead(
    h("bdi", name || `Story ${id}`),
    summary,
    download,
    link("All stories", address("stories")),
  );
}

/**
 * Fetch the answers to offer: the categories, or else the themes and the clusters, with their names by id.
 * They are null if there are too many to list.
 */
async function knownAnswers({ api, project }) {
  if (project.capabilities.uses_labels) {
    const { categories, next } = await api.get("categories", { limit: LISTED_CATEGORIES });
    return { answers: next ? null : categories.map(({ label }) => label).sort() };
  }
  if (!project.capabilities.has_clusters || !project.model) return { answers: [] };
  const { themes, clusters } = await api.get("clusters");
  return {
    answers: [...new Set([...themes, ...clusters].map(({ name }) => name))],
    clusterNames: new Map(clusters.map(({ id, name }) => [String(id), name])),
  };
}

/** Turn what was typed into the API's parameters: words or quoted phrases, and `key=value` for metadata. */
function apiQuery({ search = "", metadata = "", ...others }) {
  const phrases = [...search.matchAll(/"([^"]+)"|\S+/g)].map(([word, quoted]) => quoted ?? word);
  const [, key, value] = /^([^=]+)=(.+)$/.exec(metadata) ?? [];
  return { ...others, search: phrases, ...(key && { [`metadata.${key.trim()}`]: value.trim() }) };
}

function filterBar({ api, project }, filter, answers, show) {
  function apply(event) {
    event.preventDefault();
    if (bar.reportValidity()) show(Object.fromEntries(new FormData(bar)));
  }
  const chooser = (name, title, choices) =>
    select(choices, filter[name], { name, "aria-label": title, onchange: apply });
  const input = (name, attributes) => h("input", { name, value: filter[name], ...attributes });
  const category = answers
    ? chooser("label", "Category", [["", "Any category"], ...answers.map((name) => [name, name])])
    : input("label", { "aria-label": "Category", placeholder: "Any category", onchange: apply });
  const answer = input("answer", { list: "answers", placeholder: "Any" });
  const options = answers?.map((value) => h("option", { value }));
  const hint = "Search text, titles and addresses";
  const bar = h(
    "form.stack",
    { role: "search", onsubmit: apply },
    h(
      "div.row.filters",
      input("search", { type: "search", maxlength: 500, placeholder: hint, "aria-label": hint }),
      h("button.button", "Search"),
      project.capabilities.uses_labels && [category, chooser("labelled", "Labelled or not", STATES)],
    ),
    h(
      "div.row.filters",
      answers?.length !== 0 && field("Answer", answer),
      project.capabilities.trains &&
        field("Status", select(STATUSES, filter.status, { name: "status", onchange: apply })),
      field("From (UTC)", input("since", { type: "date", onchange: apply })),
      field("Before (UTC)", input("until", { type: "date", onchange: apply })),
      field(
        "Metadata",
        input("metadata", { pattern: "[^=]+=.+", placeholder: "key=value", title: "key=value" }),
      ),
    ),
    answers
      ? h("datalist", { id: "answers" }, options)
      : [category, answer].map((box) => suggestCategories(api, box)),
  );
  return bar;
}

/** Its promise is kept with the first answer. A search goes on from there, a stretch of documents at a time. */
function listIn(place, context, filter) {
  const [list, foot] = [h("ul.documents"), h("div")];
  fill(place, list, foot);

  async function extend(after, wanted) {
    fill(foot, working(after ? "Looking through older documents…" : "Looking…"));
    try {
      const { documents: found, next } = await context.api.get("documents", {
        ...filter,
        after,
        excerpt: true,
        limit: PAGE_SIZE,
      });
      if (context.signal.aborted || !place.contains(list)) return;
      list.append(...found.map((stored) => documentRow(context, stored)));
      const shown = list.children.length;
      if (next && shown < wanted) extend(next, wanted);
      else if (shown) fill(foot, next && button("Show more", () => extend(next, shown + PAGE_SIZE)));
      else fill(foot, empty("No document matches", "Try fewer words, or another filter."));
    } catch (error) {
      fill(foot, notice("bad", error.message));
    }
  }
  return extend(null, PAGE_SIZE);
}
