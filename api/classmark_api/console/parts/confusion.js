// Which categories a model mixes up. Each cell opens its documents.

import { h } from "../dom.js";
import { count, number } from "../format.js";
import { button } from "./controls.js";
import { openDocuments } from "./document-list.js";
import { card, scrolling, table, unseen } from "./layout.js";
import { firstOf } from "./paging.js";

const MATRIX_SIZE = 20;

export function confusion(context, { categories, category_count, confusion: cells }) {
  const mistakes = cells.filter((cell) => cell.label !== cell.predicted).sort((a, b) => b.count - a.count);
  const all = categories.map(({ label }) => label);
  const mostMistaken = new Set([...mistakes.flatMap(({ label, predicted }) => [label, predicted]), ...all]);
  const shown = all.length > MATRIX_SIZE ? [...mostMistaken].slice(0, MATRIX_SIZE) : all;
  const part =
    shown.length < all.length
      ? ` These are the ${shown.length} most confused of ${number(category_count ?? all.length)}.`
      : "";
  const columns = [
    ["Labelled as", ({ label }) => label],
    ["Taken for", ({ predicted }) => predicted],
    [
      unseen("Documents"),
      (cell) => button(count(cell.count, "document"), () => openCell(context, cell), "quiet"),
    ],
  ];
  return card(
    { title: "Mix-ups", explanation: `Rows are your labels, and columns the model's answers.${part}` },
    scrolling("Confusion matrix", matrix(context, shown, cells, categories)),
    mistakes.length > 0 &&
      firstOf(mistakes, 5, (some) => table("Commonest mix-ups", columns, some), "mix-ups"),
  );
}

function matrix(context, labels, cells, categories) {
  const rows = Map.groupBy(cells, ({ label }) => label);
  const support = new Map(categories.map((category) => [category.label, category.support]));
  function square(label, predicted) {
    const cell = rows.get(label)?.find((candidate) => candidate.predicted === predicted);
    if (!cell) return h("td");
    const title = `${count(cell.count, "document")} labelled ${label}, taken for ${predicted}`;
    const size = support.get(label) ?? cell.count; // a card lists only the largest categories
    const style = { "--strength": Math.sqrt(Math.min(1, cell.count / size)) };
    const attributes = { title, "aria-label": title, style, onclick: () => openCell(context, cell) };
    return h("td", h(label === predicted ? "button.hit" : "button.miss", attributes, number(cell.count)));
  }
  const heading = (scope, label) => h("th", { scope, title: label }, h("span", label));
  const row = (label) =>
    h(
      "tr",
      heading("row", label),
      labels.map((predicted) => square(label, predicted)),
    );
  const head = h(
    "tr",
    h("th", unseen("Label")),
    labels.map((label) => heading("col", label)),
  );
  return h("table.matrix", h("thead", head), h("tbody", labels.map(row)));
}

function openCell(context, { label, predicted, count: total, documents }) {
  const title = label === predicted ? `Recognised as ${label}` : `Labelled ${label}, taken for ${predicted}`;
  const part =
    documents.length < total ? `${documents.length} of ${number(total)}` : count(total, "document");
  openDocuments(context, title, `${part}. Open one to read it or to change its label.`, documents);
}
