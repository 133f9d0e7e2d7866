// The Categories page: the scheme as a tree to search, edit and import.

import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { asOneTypes, closestLabels, fold } from "../parts/category-search.js";
import { CategoryTree, fetchBranch } from "../parts/category-tree.js";
import { button, link } from "../parts/controls.js";
import { pageHead } from "../parts/layout.js";
import { empty, notice } from "../parts/notices.js";
import { askForName } from "../parts/renaming.js";
import { askToAdd, askToEdit, askToImport } from "../parts/scheme-editing.js";
import { offerUndo } from "../parts/labelling.js";

const MATCHES_SHOWN = 50;
const RENAMING_HINT =
  "Give it the name of another category to merge the two, or a path such as Sports > Tennis to move it.";

let place = {}; // the search and the open branches, which outlast the reload after an edit

export async function categories(context) {
  const { api, address, name, may } = context;
  if (place.name !== name) place = { name, words: "", opened: new Set() };
  const top = await fetchBranch(api, "");
  const editing = may("admin") && [
    button("Add a category…", () => askToAdd(context, "")),
    button("Import a scheme…", () => askToImport(context)),
  ];
  if (!top.categories.length) {
    const add = link("Add documents", address("add"), "primary");
    const explanation = "A category appears here once it is added, imported, or given to a document.";
    return [pageHead("Categories"), empty("No labels yet", explanation, add, editing)];
  }

  const seen = new Set(); // the labels that a rename suggests
  function actions(category) {
    const { label } = category;
    seen.add(label);
    const openBranch = () => place.opened.add(label);
    return [
      button("Rename…", () => askToRename(context, label, [...seen]), "quiet"),
      may("admin") && button("Edit…", () => askToEdit(context, category, openBranch), "quiet"),
    ];
  }
  const tree = new CategoryTree(context, actions, place.opened);
  async function draw(words) {
    place.words = words;
    if (!words) return tree.branch("", top);
    const { categories: found, total } = await api.get("categories", { search: words, limit: MATCHES_SHOWN });
    const matches = count(total, "match", "matches");
    const cut = total > found.length ? `, of which the closest ${found.length} are shown` : "";
    return [
      h("p.muted", { role: "status" }, found.length ? `${matches}${cut}.` : "No category matches."),
      tree.matches(found),
    ];
  }
  const list = h("div.stack", await draw(place.words));
  const finder = h("input", {
    type: "search",
    value: place.words,
    placeholder: "Find a category by name or code",
    "aria-label": "Find a category",
  });
  const drawOrFail = (words) => draw(words).catch((error) => notice("bad", error.message));
  asOneTypes(finder, drawOrFail, (nodes) => fill(list, nodes));
  return [pageHead("Categories", summary(top), editing), h("section.card", finder, list)];
}

function summary({ categories: top, total, closed }) {
  const size = count(total, "category", "categories");
  const level = top.some(({ children }) => children) ? " at the top level" : "";
  return `${size}${level}, commonest first.${closed ? " Labels outside this scheme are refused." : ""}`;
}

function askToRename({ api, reload }, label, names) {
  async function namesake(given) {
    if (fold(given) === fold(label)) return null;
    return (await closestLabels(api, given)).find((other) => fold(other) === fold(given));
  }
  askForName(label, { names, hint: RENAMING_HINT, maxlength: null, namesake }, async (name) => {
    const { batch, updated } = await api.patch("categories", { labels: { [label]: name } });
    offerUndo(api, `${count(updated, "document")} relabelled. Answers use the new name.`, batch, reload);
    await reload();
  });
}
