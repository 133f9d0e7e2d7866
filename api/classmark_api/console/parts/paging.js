// Shows a long list a part at a time.

import { fill, h } from "../dom.js";
import { number } from "../format.js";
import { button } from "./controls.js";

const GROWTH = 10;

const expanded = new Map(); // how many items each named list shows, until the page is left
addEventListener("hashchange", () => expanded.clear());

/** Draw the first `size` items with `draw`, and a button that shows more. A list with a `name` stays expanded. */
export function firstOf(items, size, draw, name) {
  const [place, more] = [h("div.stack"), h("div")];
  function show(shown) {
    if (name && shown > size) expanded.set(name, shown < items.length ? shown : shown * GROWTH);
    const next = Math.min(shown * GROWTH, items.length);
    const label = `Show ${next === items.length ? "all" : "the first"} ${number(next)}`;
    fill(place, draw(items.slice(0, shown)));
    fill(more, shown < items.length && button(label, () => show(next)));
  }
  show(expanded.get(name) ?? size);
  return [place, more];
}
