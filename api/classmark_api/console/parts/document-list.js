// Stored documents as a list, each of which opens to be read, relabelled or deleted.

import { h } from "../dom.js";
import { ago } from "../format.js";
import { button } from "./controls.js";
import { ask, openDialog } from "./dialog.js";
import { excerpts, headline, wholeDocument } from "./excerpts.js";
import { labelPicker, labelScheme } from "./label-picker.js";
import { badge, eventually, guessBadge, notice, toast } from "./notices.js";
import { documentView } from "./document-view.js";
import { labelledAs, labellerName, MAIN_KEY, offerLabelUndo, saveLabels } from "./labelling.js";

export function documentRow(context, stored) {
  async function refresh() {
    const now = (await excerpts(context.api, [stored.id])).get(stored.id);
    row.replaceChildren(...(now ? content(now) : []));
    row.querySelector("button")?.focus();
  }
  const content = (shown) => [
    h(
      "div.words",
      h(
        "button.opener",
        { dir: "auto", onclick: () => openDocument(context, shown, refresh) },
        headline(shown),
      ),
      shown.title && h("p", { dir: "auto" }, (shown.text ?? "").slice(0, 300)),
    ),
    h(
      "div.row",
      marks(context, shown),
      h("span.when", shown.date ? shown.date.slice(0, 10) : ago(shown.time)),
    ),
  ];
  const row = h("li", content(stored));
  return row;
}

export function openDocuments(context, title, explanation, ids) {
  async function list() {
    const found = [...(await excerpts(context.api, ids)).values()];
    if (!found.length) return notice("info", "These documents are no longer stored.");
    return h(
      "ul.documents",
      found.map((stored) => documentRow(context, stored)),
    );
  }
  openDialog(title, () => [h("p.muted", explanation), eventually(list())], "wide");
}

function marks(context, { labels, labelled_by, overruled, prediction, state }) {
  const story = prediction?.story;
  return [
    state === "pending" && badge("Being read", "info"),
    state === "failed" && badge("Could not be read", "bad"),
    labels?.map((label) => badge(label)),
    labelled_by && labelled_by !== MAIN_KEY && badge(`by ${labellerName(labelled_by)}`, "info"),
    overruled && !labels && badge(`Label removed by ${labellerName(overruled.overruled_by)}`, "info"),
    overruled && badge(`was ${labelledAs(overruled)}`, "warn"),
    prediction && answerBadges(context, prediction, labels),
    story && h("a.badge", { href: context.address("documents", { cluster: story }) }, `Story ${story}`),
  ];
}

/** Draw all the labels of a job's answer, or its guess, but for those that the document is labelled with. */
function answerBadges({ project, clusterNames }, { label, labels = [], score, sure }, own = []) {
  const best = project.capabilities.uses_labels ? label : clusterNames?.get(label);
  if (!best) return [];
  if (!sure) return own.length ? [] : guessBadge(best, score);
  return (labels.length ? labels : [best])
    .filter((name) => !own.includes(name))
    .map((name) => badge(`Answer: ${name}`, "guess"));
}

/** Say who gave a document's labels, and whose they replaced. */
export function labellers(stored) {
  if (!stored.overruled)
    return stored.labelled_by && h("p.hint", `Labelled by ${labellerName(stored.labelled_by)}.`);
  const later = stored.labels
    ? labelledAs(stored)
    : `${labellerName(stored.overruled.overruled_by)} removed the label`;
  const both = `It was labelled ${labelledAs(stored.overruled)}, and then ${later}.`;
  return notice("warn", `${both} Your choice settles it.`);
}

export function openDocument(context, { id }, changed) {
  const { api, project } = context;

  async function details(close) {
    const [stored, scheme] = await Promise.all([
      wholeDocument(api, id),
      project.capabilities.uses_labels && labelScheme(context),
    ]);
    if (!stored) return notice("info", "This document is no longer stored.");
    const { labels = [], prediction } = stored;
    async function relabel(chosen) {
      const batch = await saveLabels(api, [stored], chosen);
      if (batch) offerLabelUndo(api, "Label saved.", batch, id, changed);
      close();
      await changed();
    }
    async function erase() {
      await api.remove("documents", { id });
      toast("Document deleted.");
      close();
      await changed();
    }
    const warning = h("p", "Its text and its labels are erased. This cannot be undone.");
    const scores = prediction ? [prediction] : [];
    const others = [...(stored.overruled?.labels ?? []), ...(prediction?.labels ?? [])];
    const picking = { scores, current: labels, others };
    return [
      stored.error && notice("bad", stored.error),
      documentView(stored),
      scheme && [h("h3", "Category"), labellers(stored), labelPicker(scheme, picking, relabel).node],
      h(
        "div.row.footer",
        h("span.when", `Id ${id}`),
        (labels.length > 0 || stored.overruled) &&
          button(labels.length ? "Remove label" : "Leave it without a label", () => relabel([]), "quiet"),
        button("Delete…", () => ask("Delete this document?", warning, "Delete", erase, "danger"), "quiet"),
      ),
    ];
  }
  openDialog("Document", (close) => eventually(details(close)), "wide");
}
