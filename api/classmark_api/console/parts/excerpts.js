// Fetches the openings of stored documents, and shows their titles and links.

import { h } from "../dom.js";

const QUERY_CHARACTERS = 6000; // the server reads a request line of 8,190
const HEADLINE_CHARACTERS = 140;
const EXCERPT_CHARACTERS = 1200;

/** Return a Map from id to the document's opening, in the order of `ids`, without deleted ones. */
export async function excerpts(api, ids) {
  const requests = [];
  let length = Infinity;
  for (const id of ids) {
    const needed = new URLSearchParams({ id }).toString().length + 1;
    if (length + needed > QUERY_CHARACTERS) {
      requests.push([]);
      length = 0;
    }
    requests.at(-1).push(id);
    length += needed;
  }
  const pages = await Promise.all(
    requests.map((id) => api.get("documents", { id, excerpt: true, limit: id.length })),
  );
  const found = new Map(pages.flatMap((page) => page.documents).map((stored) => [stored.id, stored]));
  return new Map(ids.filter((id) => found.has(id)).map((id) => [id, found.get(id)]));
}

/** Fetch a stored document with all of its extracted text, or undefined if it has been deleted. */
export const wholeDocument = async (api, id) =>
  (await api.get("documents", { id, extracted: true })).documents[0];

export const isCutShort = ({ text = "" }) => text.length > EXCERPT_CHARACTERS && text.endsWith("…");

export function headline({ title, text, url, id }) {
  const words = title || text || url || id;
  return words.length > HEADLINE_CHARACTERS ? `${words.slice(0, HEADLINE_CHARACTERS)}…` : words;
}

export const isWebAddress = (text) => /^https?:\/\/\S+$/i.test(text);

/** Show a document's `url`. Only an http or https address becomes a link, as it may be anything. */
export function sourceLink(url) {
  if (!url) return null;
  return h(
    "p.source",
    isWebAddress(url) ? h("a", { href: url, target: "_blank", rel: "noreferrer" }, url) : url,
  );
}
