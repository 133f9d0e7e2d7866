// Searching a project's categories as one types. The service searches, so a scheme may be of any size.

import { fill, h } from "../dom.js";

export const SEPARATOR = " > ";
const TYPING_MILLISECONDS = 150;
const SUGGESTED = 8;

export const nameOf = (label) => label.split(SEPARATOR).at(-1);

/** Labels that differ only in case or spacing are one category. */
export const fold = (label) => label.trim().replace(/\s+/g, " ").toLowerCase().normalize();

/** Fetch the labels of the few categories that are closest to the words. */
export const closestLabels = async (api, search) =>
  (await api.get("categories", { search, limit: SUGGESTED })).categories.map(({ label }) => label);

/** Make a text box suggest categories as one types. Returns the list of them, to put beside it. */
export function suggestCategories(api, box) {
  const list = h("datalist", { id: `categories-for-${box.name}` });
  box.setAttribute("list", list.id);
  const options = (labels) =>
    fill(
      list,
      labels.map((value) => h("option", { value })),
    );
  asOneTypes(box, (words) => closestLabels(api, words).catch(() => []), options);
  return list;
}

/** After each pause in typing, `show` what `fetch` gives for the box's text, unless that has changed since. */
export function asOneTypes(box, fetch, show) {
  let waiting;
  async function answer() {
    const text = box.value;
    const result = await fetch(text.trim());
    if (text === box.value) show(result);
  }
  box.addEventListener("input", () => {
    clearTimeout(waiting);
    waiting = setTimeout(answer, TYPING_MILLISECONDS);
  });
}
