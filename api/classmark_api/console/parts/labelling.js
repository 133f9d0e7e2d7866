// Labelling documents, undoing that, and starting a training.

import { go } from "../address.js";
import { h } from "../dom.js";
import { button } from "./controls.js";
import { openDialog } from "./dialog.js";
import { excerpts, headline } from "./excerpts.js";
import { toast } from "./notices.js";

export const MAIN_KEY = "CLASSMARK_API_KEY";
const LABELLERS = new Map([
  ["llm", "the LLM"],
  [MAIN_KEY, "the main key"],
]);

/** Put a `labelled_by` in words. Any other is the name of a key. */
export const labellerName = (name) => LABELLERS.get(name) ?? name;

const listed = (labels) => (labels.length ? `“${labels.join("”, “")}”` : "no label");

/** Put labels and who gave them in words, as in: “sport” by Ann. */
export const labelledAs = ({ labels = [], labelled_by }) =>
  listed(labels) + (labelled_by ? ` by ${labellerName(labelled_by)}` : "");

/** Store documents with their labels as one batch, and return it. If one is refused, none is stored. */
export async function addLabelled(api, documents, seen_batch) {
  const { batch, errors } = await api.post("documents", { documents }, { prefer_added: true, seen_batch });
  if (!errors.length) return batch;
  await api.remove("documents", { batch });
  throw Object.assign(new Error(errors[0].message), errors[0]);
}

/**
 * Label stored documents, given as they were shown, and return the batch.
 * If someone has labelled one otherwise since, ask whose labels stay, and return null if theirs do.
 */
export async function saveLabels(api, shown, labels) {
  // To give labels a second time confirms them, which settles a disagreement that was shown.
  const documents = [...shown, ...shown.filter(({ overruled }) => overruled)].map(({ id }) => ({
    id,
    labels,
  }));
  const seen = shown.map(({ batch }) => batch ?? "none");
  try {
    return await addLabelled(api, documents, seen);
  } catch (error) {
    if (error.code !== "disagreement") throw error;
    const theirs = await storedNow(api, documents[error.index].id);
    return (await askToOverrule(theirs, labels)) ? addLabelled(api, documents) : null;
  }
}

const storedNow = async (api, id) => (await excerpts(api, [id])).get(id) ?? { id };

async function askToOverrule(theirs, labels) {
  let overrule = false;
  const choice = (close, mine) => () => {
    overrule = mine;
    close();
  };
  await openDialog("You disagree with a colleague", (close) => [
    h("p.muted", { dir: "auto" }, headline(theirs)),
    h("p", `While you had it open, it was labelled ${labelledAs(theirs)}. You chose ${listed(labels)}.`),
    h("div.row", button("Keep theirs", choice(close, false)), button("Use mine", choice(close, true))),
  ]);
  if (!overrule) toast(`It stays labelled ${labelledAs(theirs)}.`);
  return overrule;
}

/** Show a toast with a button that takes out the batch. `outcome` may tell what that left. */
export function offerUndo(api, message, batch, then = () => {}, outcome = () => "") {
  async function undo() {
    await api.remove("documents", { batch });
    toast(`Undone. ${await outcome()}`.trim());
    await then();
  }
  toast(message, button("Undo", undo));
}

/** Offer to undo a document's labels. Earlier ones then come back, so it says what they are. */
export function offerLabelUndo(api, message, batch, id, then) {
  offerUndo(api, message, batch, then, async () => {
    const stored = await storedNow(api, id);
    return stored.labels ? `It is labelled ${labelledAs(stored)}, as it was before.` : "It has no label.";
  });
}

export async function train({ api, address }) {
  go(address("training", { id: (await api.post("trainings", {})).id }));
}

export const trainButton = (context, look = "") => button("Train now", () => train(context), look);
