// Shows a document's title, link and text.

import { h } from "../dom.js";
import { sourceLink } from "./excerpts.js";

const SHOWN_CHARACTERS = 20_000;
const UNSPACED =
  "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";
const IN_WORD = `[[\\p{L}\\p{N}\\p{M}]--[${UNSPACED}]]`;
const WORD_EDGE = `(?:(?<!${IN_WORD})|(?!${IN_WORD}))`;

/** Draw a document, highlighting `terms` wherever they stand as whole words. */
export function documentView({ title, url, text }, terms = []) {
  const shown = text?.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text?.trim();
  return h(
    "div.reading",
    title && h("p.title", { dir: "auto" }, highlighted(title, terms)),
    sourceLink(url),
    shown && h("p.text", { dir: "auto", tabindex: 0 }, highlighted(shown, terms)),
  );
}

function highlighted(text, terms) {
  if (!terms.length) return text;
  const longestFirst = terms.toSorted((a, b) => b.length - a.length);
  const literals = longestFirst.map((term) => term.replace(/[$()*+.?[\\\]^{|}/]/g, "\\$&"));
  const pattern = new RegExp(`${WORD_EDGE}(${literals.join("|")})${WORD_EDGE}`, "iv");
  return text.split(pattern).map((piece, index) => (index % 2 ? h("mark", piece) : piece));
}
