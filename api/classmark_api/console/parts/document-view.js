// Shows a document's title, link and text.

import { fill, h } from "../dom.js";
import { sourceLink } from "./excerpts.js";
import { shortcutButton } from "./shortcuts.js";

const SHOWN_CHARACTERS = 20_000; // at first, and so many more at each press
const UNSPACED =
  "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";
const IN_WORD = `[[\\p{L}\\p{N}\\p{M}]--[${UNSPACED}]]`;
const WORD_EDGE = `(?:(?<!${IN_WORD})|(?!${IN_WORD}))`;

/**
 * Draw a document, highlighting `terms` wherever they stand as whole words.
 * If its text is only an excerpt, `fetchText` gives all of it. `shortcut` is the key that reads on.
 */
export function documentView({ title, url, text = "" }, { terms = [], fetchText, shortcut } = {}) {
  const body = h("p.text", { dir: "auto", tabindex: 0 });
  const more = shortcutButton("Read on", shortcut, readOn);
  let shown = fetchText ? text.length : SHOWN_CHARACTERS;

  function show() {
    const cut = text.length > shown;
    fill(body, highlighted(cut ? `${text.slice(0, shown)}…` : text.trim(), terms));
    if (!cut && !fetchText) more.remove();
  }

  async function readOn() {
    if (fetchText) [text, fetchText] = [await fetchText(), null];
    shown += SHOWN_CHARACTERS;
    show();
    body.focus();
    body.scrollBy(0, body.clientHeight / 2);
  }

  const heading = title && h("p.title", { dir: "auto" }, highlighted(title, terms));
  const node = h("div.reading", heading, sourceLink(url), text && body, more);
  show();
  return node;
}

function highlighted(text, terms) {
  if (!terms.length) return text;
  const longestFirst = terms.toSorted((a, b) => b.length - a.length);
  const literals = longestFirst.map((term) => term.replace(/[$()*+.?[\\\]^{|}/]/g, "\\$&"));
  const pattern = new RegExp(`${WORD_EDGE}(${literals.join("|")})${WORD_EDGE}`, "iv");
  return text.split(pattern).map((piece, index) => (index % 2 ? h("mark", piece) : piece));
}
