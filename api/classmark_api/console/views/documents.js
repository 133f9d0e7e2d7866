// A project's stored documents, with search and filters.

import { fill, h } from "../dom.js";
import { count, number, sum } from "../format.js";
import { button, link, select } from "../parts/controls.js";
import { documentRow } from "../parts/document-list.js";
import { pageHead } from "../parts/layout.js";
import { empty, notice, working } from "../parts/notices.js";

const PAGE_SIZE = 30;
const STATES = [
  ["", "Labelled or not"],
  ["true", "Labelled"],
  ["false", "Not labelled"],
];

export async function documents(context) {
  const { api, project, query, address } = context;
  const { search, label, labelled, batch, cluster } = query;
  const filter = { search, label, labelled, batch, cluster };
  const counts = project.documents;
  const total = sum(Object.values(counts));
  const labelling = project.capabilities.uses_labels;
  const summary = `${count(total, "document")}${labelling ? `, ${number(counts.labelled)} of them labelled` : ""}.`;
  const head = pageHead("Documents", summary, link("Add documents", address("add"), "primary"));
  if (!total)
    return [
      head,
      empty("No documents yet", "Those that you add, and those sent to be sorted, are kept here."),
    ];

  const place = h("section.card");
  function show(chosen) {
    const wanted = { ...filter, ...chosen };
    if (chosen) history.replaceState(null, "", address("documents", wanted));
    return listIn(place, context, wanted);
  }
  const [known] = await Promise.all([labelling && api.get("categories"), show()]);
  return [
    head,
    filterBar(filter, known.categories, show),
    (batch || cluster) &&
      notice(
        "info",
        `Only those of one ${batch ? "batch" : "story"}. `,
        h("a", { href: address("documents") }, "Show all"),
      ),
    place,
  ];
}

function filterBar(filter, categories, show) {
  function apply(event) {
    event.preventDefault();
    show(Object.fromEntries(new FormData(bar)));
  }
  const chooser = (name, title, choices) =>
    select(choices, filter[name], { name, "aria-label": title, onchange: apply });
  const named = categories
    ?.map(({ label }) => label)
    .sort()
    .map((label) => [label, label]);
  const hint = "Search text, titles and addresses";
  const bar = h(
    "form.row.filters",
    { role: "search", onsubmit: apply },
    h("input", {
      type: "search",
      name: "search",
      value: filter.search,
      maxlength: 500,
      placeholder: hint,
      "aria-label": hint,
    }),
    h("button.button", "Search"),
    named && [
      chooser("label", "Category", [["", "Any category"], ...named]),
      chooser("labelled", "Labelled or not", STATES),
    ],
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
