// Searching a project's categories as one types. The service searches, so a scheme may be of any size.

export const SEPARATOR = " > ";
const TYPING_MILLISECONDS = 150;
const FETCHED = 500;

export const nameOf = (label) => label.split(SEPARATOR).at(-1);

/** Fetch the categories that hold all the words, those with the closest name first, and whether more do. */
export async function searchCategories(api, words) {
  const { categories, next } = await api.get("categories", { search: words, limit: FETCHED });
  const wanted = words.toLowerCase();
  function distance({ label, id = "", aliases = [] }) {
    const names = [nameOf(label), label, id, ...aliases].map((name) => name.toLowerCase());
    if (names.includes(wanted)) return 0;
    if (names[0].startsWith(wanted)) return 1;
    if (names[0].includes(` ${wanted}`)) return 2;
    return names[0].includes(wanted) ? 3 : 4;
  }
  return { found: categories.toSorted((a, b) => distance(a) - distance(b)), more: Boolean(next) };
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
