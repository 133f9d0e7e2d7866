// The blocks that pages are made of.

import { h } from "../dom.js";

export function pageHead(title, explanation, ...actions) {
  return h("div.head", h("div", h("h1", title), explanation && h("p", explanation)), h("div.row", actions));
}

export function card({ title, explanation, action }, ...content) {
  const words = h("div", h("h2", { dir: "auto" }, title), explanation && h("p", explanation));
  return h("section.card", h("div.head", words, action), content);
}

/** Draw a row of key figures, each given as a label, a value and a remark. */
export function figures(...all) {
  const figure = ([label, value, remark]) => h("div", h("dt", label), h("dd.value", value), h("dd", remark));
  return h("dl.figures", all.filter(Boolean).map(figure));
}

/** Wrap content in a frame that scrolls sideways on a narrow screen, also by keyboard. */
export const scrolling = (name, content) =>
  h("div.scroll", { tabindex: 0, role: "group", "aria-label": name }, content);

/** Draw a table. `columns` are pairs of a heading and a function from a row to its cell. */
export function table(name, columns, rows) {
  const head = h(
    "tr",
    columns.map(([heading]) => h("th", { scope: "col" }, heading)),
  );
  const cells = (row) =>
    columns.map(([heading, cell]) =>
      h("td", { "data-heading": typeof heading === "string" && heading }, cell(row)),
    );
  return scrolling(
    name,
    h(
      "table",
      h("thead", head),
      h(
        "tbody",
        rows.map((row) => h("tr", cells(row))),
      ),
    ),
  );
}

/** Return text that only screen readers get. */
export const unseen = (text) => h("span.unseen", text);
