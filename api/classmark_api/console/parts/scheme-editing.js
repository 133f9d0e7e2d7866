// The dialogs that add, change and remove a category, and that import a scheme.

import { h } from "../dom.js";
import { count, lines, number } from "../format.js";
import { SEPARATOR } from "./category-search.js";
import { button, field, form } from "./controls.js";
import { ask, openDialog } from "./dialog.js";
import { notice, toast } from "./notices.js";

const SCHEME_FORMATS =
  "IAB's TSV, IPTC's workbook, SKOS, an Annif vocabulary, or a table of names with parents or levels.";

/** Build the fields for a category's details, and a function that reads them. */
function detailFields({ id = "", description = "", aliases = [] } = {}) {
  const described = h("textarea", { rows: 3, dir: "auto" }, description);
  const others = h("textarea", { rows: 2, dir: "auto" }, aliases.join("\n"));
  const code = h("input", { value: id, autocomplete: "off" });
  const fields = [
    field("Description", described, "With the accurate profile it stands in for missing examples."),
    field("Other names", others, "One a line. A document may have one of them as its label."),
    field("Code or URI", code),
  ];
  return [fields, () => ({ id: code.value, description: described.value, aliases: lines(others.value) })];
}

export function askToAdd({ api, reload }, parent, onAdded = () => {}) {
  const name = h("input", { name: "label", required: true, dir: "auto", autocomplete: "off" });
  const [details, read] = detailFields();
  async function add() {
    const label = [parent, name.value.trim()].filter(Boolean).join(SEPARATOR);
    await api.post("categories", { label, ...read() });
    onAdded();
    await reload();
  }
  ask(parent ? `Add below ${parent}` : "Add a category", [field("Name", name), details], "Add", add);
}

export function askToEdit(context, category, onAdded) {
  const { api, reload } = context;
  const { label, documents, children } = category;
  const [details, read] = detailFields(category);
  openDialog(label, (close) => {
    async function save() {
      await api.patch("category", { label, ...read() });
      close();
      await reload();
    }
    const instead = (open) => () => {
      close();
      open();
    };
    const add = instead(() => askToAdd(context, label, onAdded));
    const remove = instead(() => askToRemove(context, label, children));
    const beside = [button("Add below…", add), !documents && button("Remove…", remove)];
    return form(details, "Save", save, { beside });
  });
}

function askToRemove({ api, reload }, label, children) {
  async function remove() {
    const { deleted } = await api.remove("categories", { label });
    toast(`${count(deleted, "category", "categories")} removed.`);
    await reload();
  }
  const effect = children ? "It is removed with all the categories below it." : "It leaves the scheme.";
  ask(`Remove ${label}?`, h("p", `${effect} This cannot be undone.`), "Remove", remove, "danger");
}

/** Build the fields for a scheme file, and a function that imports the file into a project. */
export function schemeFileFields(onFile = () => {}) {
  const file = h("input", {
    type: "file",
    required: true,
    onchange: () => onFile(file.files[0]?.name ?? ""),
  });
  const language = h("input.short", { placeholder: "en", maxlength: 35, autocapitalize: "none" });
  const fields = [
    field("Scheme file", file, SCHEME_FORMATS),
    field("Language of the names", language, "For a file that has several, such as de or fr."),
  ];
  return [fields, (api) => api.put("categories", file.files[0], { language: language.value.trim() })];
}

/** Say what an import of a scheme did. The promise is kept when that has been read. */
export function reportImport({ categories, created, renamed, removed, closed, notes }) {
  const changes = `${number(created)} new, ${number(renamed)} renamed, ${number(removed)} removed`;
  return openDialog("Scheme imported", (close) => [
    h("p", `It has ${count(categories, "category", "categories")}: ${changes}.`),
    closed && h("p", "Labels outside it are now refused."),
    notes.map((note) => notice("info", note)),
    h("div.row", button("Continue", close, "primary")),
  ]);
}

export function askToImport({ api, reload }) {
  const [fields, send] = schemeFileFields();
  async function replace() {
    const imported = await send(api);
    await reload();
    reportImport(imported);
  }
  const effect = h("p", "It replaces the present scheme. Categories that have documents always stay.");
  ask("Import a scheme", [effect, fields], "Import", replace);
}
