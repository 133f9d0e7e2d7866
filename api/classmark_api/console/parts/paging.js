// Shows a long list a part at a time.

import { fill, h } from "../dom.js";
import { number } from "../format.js";
import { button } from "./controls.js";

const GROWTH = 10;

/** Draw the first `size` items with `draw`, and a button that shows more. */
export function firstOf(items, size, draw) {
  const [place, more] = [h("div.stack"), h("div")];
  function show(shown) {
    const next = Math.min(shown * GROWTH, items.length);
    const label = `Show ${next === items.length ? "all" : "the first"} ${number(next)}`;
    fill(place, draw(items.slice(0, shown)));
    fill(more, shown < items.length && button(label, () => show(next)));
  }
  show(size);
  return [place, more];
}
