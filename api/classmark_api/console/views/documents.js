import { go } from "../address.js";
import { fill, h } from "../dom.js";
import { count, number } from "../format.js";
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
  const fetchPage = (after) => api.get("documents", { ...filter, after, excerpt: true, limit: PAGE_SIZE });
  const [first, known] = await Promise.all([
    fetchPage(),
    project.kind === "categories" && api.get("categories"),
  ]);
  const counts = project.documents;
  const total = counts.labelled + counts.unlabelled + counts.pending + counts.failed;
  const summary = `${count(total, "document")}${known ? `, ${number(counts.labelled)} of them labelled` : ""}.`;
  const head = pageHead("Documents", summary, link("Add documents", address("add"), "primary"));
  if (!total)
    return [
      head,
      empty("No documents yet", "Those that you add, and those sent to be sorted, are kept here."),
    ];
  return [
    head,
    filterBar(context, filter, known?.categories),
    (batch || cluster) &&
      notice(
        "info",
        `Only those of one ${batch ? "batch" : "story or cluster"}. `,
        h("a", { href: address("documents") }, "Show all"),
      ),
    listing(context, first, fetchPage),
  ];
}

function filterBar({ address }, filter, categories) {
  function apply(event) {
    event.preventDefault();
    go(address("documents", { ...filter, ...Object.fromEntries(new FormData(bar)) }));
  }
  const chooser = (name, title, choices) => select(choices, filter[name], { name, "aria-label": title });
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
      placeholder: hint,
      "aria-label": hint,
      autofocus: Boolean(filter.search),
    }),
    named && [
      chooser("label", "Category", [["", "Any category"], ...named]),
      chooser("labelled", "Labelled or not", STATES),
    ],
    h("button.button", "Search"),
  );
  return bar;
}

function listing(context, first, fetchPage) {
  const [list, foot] = [h("ul.documents"), h("div")];

  // The service searches a stretch of documents at a time, so a page may be short and yet not the last.
  async function show(page) {
    const wanted = list.children.length + PAGE_SIZE;
    for (;;) {
      list.append(...page.documents.map((stored) => documentRow(context, stored)));
      if (!page.next || list.children.length >= wanted || context.signal.aborted) break;
      fill(foot, working("Searching older documents…"));
      page = await fetchPage(page.next);
    }
    const more = page.next && button("Show more", async () => extend(await fetchPage(page.next)));
    fill(
      foot,
      list.children.length ? more : empty("No document matches", "Try fewer words, or another filter."),
    );
  }
  const extend = (page) => show(page).catch((error) => fill(foot, notice("bad", error.message)));

  extend(first);
  return h("section.card", list, foot);
}
