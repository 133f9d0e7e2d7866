// The Categories page: lists the categories, and renames or merges them.

import { fill, h } from "../dom.js";
import { count, number } from "../format.js";
import { measured } from "../parts/charts.js";
import { button, link } from "../parts/controls.js";
import { pageHead, table, unseen } from "../parts/layout.js";
import { empty } from "../parts/notices.js";
import { firstOf } from "../parts/paging.js";
import { askForName } from "../parts/renaming.js";
import { offerUndo } from "../parts/teaching.js";

const SHOWN = 50;

export async function categories({ api, address, reload }) {
  const all = (await api.get("categories")).categories;
  if (!all.length) {
    const add = link("Add documents", address("add"), "primary");
    return [
      pageHead("Categories"),
      empty("No labels yet", "A category appears here once a document has it as its label.", add),
    ];
  }

  const rename = (label) => async (name) => {
    const { batch, updated } = await api.patch("categories", { labels: { [label]: name } });
    offerUndo(
      api,
      `${count(updated, "document")} relabelled. Answers change with the next training.`,
      batch,
      reload,
    );
    await reload();
  };
  const labels = all.map(({ label }) => label);
  const merging = { names: labels, hint: "Give it the name of another category to merge the two." };
  const columns = [
    ["Category", ({ label }) => h("a", { href: address("documents", { label }), dir: "auto" }, label)],
    ["Labelled documents", ({ documents }) => measured(documents / all[0].documents, number(documents))],
    [
      unseen("Actions"),
      ({ label }) => button("Rename…", () => askForName(label, merging, rename(label)), "quiet"),
    ],
  ];

  const list = h("section.card");
  function show(wanted) {
    const matching = all.filter(({ label }) => label.toLowerCase().includes(wanted.toLowerCase()));
    fill(
      list,
      matching.length
        ? firstOf(matching, SHOWN, (some) => table("Categories", columns, some))
        : h("p.muted", "No category matches."),
    );
  }
  show("");
  const finder = h("input", {
    type: "search",
    placeholder: "Find a category",
    "aria-label": "Find a category",
    oninput: () => show(finder.value),
  });
  return [
    pageHead(
      "Categories",
      `${count(all.length, "category", "categories")}, commonest first.`,
      all.length > 10 && finder,
    ),
    list,
  ];
}
