// The list of a project's batches, from which one can be taken out.

import { fill, h } from "../dom.js";
import { ago, count } from "../format.js";
import { button } from "./controls.js";
import { ask } from "./dialog.js";
import { labellerName } from "./labelling.js";
import { card, table, unseen } from "./layout.js";
import { badge } from "./notices.js";
import { firstOf } from "./paging.js";
import { offerRetraining } from "./taken-out.js";

const KINDS = {
  documents: "Added documents",
  labels: "Labels",
  rename: "Renaming",
  clusters: "From clusters",
};

const opened = new Set(); // the groups of corrections that are unfolded, until the page is left
addEventListener("hashchange", () => opened.clear());

const sizeOf = ({ documents, repeated }) => documents + repeated;

const isCorrection = (batch) =>
  batch.kind === "labels" && sizeOf(batch) === 1 && !batch.file && !batch.suspect;

function nameOf(batch) {
  const [first] = Object.entries(batch.renamed);
  if (first) return `${first[0]} → ${first[1]}`;
  if (batch.file || !batch.labels) return batch.file ?? KINDS[batch.kind];
  return batch.labels.length ? `Labelled as ${batch.labels.join(", ")}` : "Labels removed";
}

/** Group the batches for the list: the suspects first, and each person's corrections of one day together. */
function grouped(batches) {
  const keyOf = (batch) =>
    isCorrection(batch) ? `${new Date(batch.time).toDateString()} ${batch.labelled_by}` : batch.id;
  return [...Map.groupBy(batches, keyOf)].toSorted(([, [one]], [, [other]]) => other.suspect - one.suspect);
}

function rowsOf([key, group]) {
  if (group.length === 1) return [{ batch: group[0] }];
  const inner = opened.has(key) ? group.map((batch) => ({ batch, isInner: true })) : [];
  return [{ batch: group[0], group, key }, ...inner];
}

/** Draw the card of batches, or nothing if there are none. */
export async function batchHistory(context) {
  const { batches } = await context.api.get("batches");
  const groups = grouped(batches.filter((batch) => sizeOf(batch) || batch.kind === "rename"));
  const place = h("div.stack");

  function draw(some) {
    function toggle(key) {
      if (!opened.delete(key)) opened.add(key);
      draw(some)
        .querySelector(`[data-key="${CSS.escape(key)}"]`)
        .focus();
    }
    return fill(place, table("Batches", columns(context, toggle), some.flatMap(rowsOf)));
  }
  const explanation = "Each upload, correction and renaming can be taken out again.";
  return (
    groups.length > 0 && card({ title: "Earlier batches", explanation }, firstOf(groups, 10, draw, "batches"))
  );
}

function columns(context, toggle) {
  function title({ batch, group, isInner }) {
    const name = h("bdi", group ? count(group.length, "correction") : nameOf(batch));
    const href = !group && batch.documents > 0 && context.address("documents", { batch: batch.id });
    return h(
      "div.row",
      { class: isInner && "inner" },
      href ? h("a", { href }, name) : name,
      batch.suspect && badge("Made the model worse", "warn"),
    );
  }
  function size({ batch: { documents, repeated }, group }) {
    if (group) return count(group.length, "document");
    const again = repeated > 0 && h("span.muted", `${count(repeated, "document")} already stored`);
    return h("div.row", (documents > 0 || !again) && count(documents, "document"), again);
  }
  function action({ batch, group, key }) {
    if (!group) return button("Take out…", () => askToTakeOut(context, batch), "quiet");
    const toggler = button(opened.has(key) ? "Hide them" : "Show them", () => toggle(key), "quiet");
    toggler.dataset.key = key;
    return toggler;
  }
  return [
    ["Batch", title],
    ["Kind", ({ batch }) => (batch.file && batch.kind === "documents" ? "Upload" : KINDS[batch.kind])],
    ["Size", size],
    ["By", ({ batch }) => h("bdi", batch.labelled_by ? labellerName(batch.labelled_by) : "Not recorded")],
    [
      "When",
      ({ batch }) => h("span.when", { title: new Date(batch.time).toLocaleString() }, ago(batch.time)),
    ],
    [unseen("Actions"), action],
  ];
}

function askToTakeOut(context, batch) {
  const effect =
    batch.kind === "rename"
      ? "The categories get their earlier names back."
      : "The documents that it added are removed, and those that it changed are restored. " +
        "What another batch also gave stays.";
  async function takeOut() {
    await context.api.remove("documents", { batch: batch.id });
    await offerRetraining(context);
    await context.reload();
  }
  const about = h("p", h("strong", { dir: "auto" }, nameOf(batch)), `: ${count(sizeOf(batch), "document")}.`);
  ask("Take out this batch?", [about, h("p", effect)], "Take out", takeOut, "danger");
}
