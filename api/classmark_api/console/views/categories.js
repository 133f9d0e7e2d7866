// The Categories page: the scheme as a tree to search, edit and import.

import { fill, h } from "../dom.js";
import { count, number } from "../format.js";
import { asOneTypes, searchCategories } from "../parts/category-search.js";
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
    const { found, more } = await searchCategories(api, words);
    const matches = `${more ? "Over " : ""}${count(found.length, "match", "matches")}`;
    const cut = found.length > MATCHES_SHOWN ? `, of which ${MATCHES_SHOWN} are shown` : "";
    return [
      h("p.muted", { role: "status" }, found.length ? `${matches}${cut}.` : "No category matches."),
      tree.matches(found.slice(0, MATCHES_SHOWN)),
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

function summary({ categories: top, next, closed }) {
  const size = next ? `Over ${number(top.length)} categories` : count(top.length, "category", "categories");
  const level = top.some(({ children }) => children) ? " at the top level" : "";
  return `${size}${level}, commonest first.${closed ? " Labels outside this scheme are refused." : ""}`;
}

function askToRename({ api, reload }, label, names) {
  const folded = (path) => path.toLowerCase().replaceAll(/\s+/g, " ");
  async function namesake(given) {
    if (folded(given) === folded(label)) return null;
    const { found } = await searchCategories(api, given);
    return found.find((other) => folded(other.label) === folded(given))?.label;
  }
  askForName(label, { names, hint: RENAMING_HINT, maxlength: null, namesake }, async (name) => {
    const { batch, updated } = await api.patch("categories", { labels: { [label]: name } });
    offerUndo(api, `${count(updated, "document")} relabelled. Answers use the new name.`, batch, reload);
    await reload();
  });
}
