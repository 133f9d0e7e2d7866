// A project's newest results.

import { h } from "../dom.js";
import { ago } from "../format.js";
import { openDocument } from "./document-list.js";
import { excerpts, headline } from "./excerpts.js";
import { badge, guessBadge } from "./notices.js";

const SHOWN = 8;

export async function latestResults(context) {
  const { results } = await context.api.get("results", { latest: true, limit: SHOWN });
  const stored = await excerpts(
    context.api,
    results.map(({ id }) => id),
  );
  function row(result) {
    const kept = stored.get(result.id);
    const title = kept
      ? h(
          "button.opener",
          { dir: "auto", onclick: () => openDocument(context, kept, context.reload) },
          headline(kept),
        )
      : h("span.opener", unstoredTitle(context.project, result));
    const words = h("div.words", title, result.error && h("p", result.error.message));
    return h(
      "li",
      { "data-key": `${result.job}-${result.index}` },
      words,
      h("div.row", answer(result), h("span.when", ago(result.time))),
    );
  }
  const newestFirst = results.toSorted((a, b) => b.time.localeCompare(a.time));
  return results.length ? h("ul.documents", newestFirst.map(row)) : h("p.muted", "No results yet.");
}

/** Where documents are collected, one that is missing may have been deleted, and so must not be named. */
function unstoredTitle({ collect }, result) {
  const named = (result.title || result.url) && (result.error || !collect);
  return named ? headline(result) : h("span.muted", "A document that is not kept");
}

function answer({ status, labels, scores, cluster }) {
  if (status === "error") return badge("Error", "bad");
  // A result with scores is about categories, even if it also has a story.
  const best = scores?.[0] ?? { label: cluster?.name, score: cluster?.score };
  if (status === "unsure") return guessBadge(best.label, best.score);
  return (scores?.length ? labels : [best.label]).map((name) => badge(name));
}
