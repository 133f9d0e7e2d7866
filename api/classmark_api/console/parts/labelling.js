// Labelling a document, undoing that, and starting a training.

import { go } from "../address.js";
import { button } from "./controls.js";
import { toast } from "./notices.js";

/** Store one labelled document, and return its batch. The labels go to the text that the console shows. */
export async function saveLabels(api, labelled) {
  const { batch, errors } = await api.post("documents", { documents: [labelled] }, { prefer_added: true });
  if (errors.length) throw new Error(errors[0].message);
  return batch;
}

const LABELLERS = new Map([
  ["llm", "the LLM"],
  ["CLASSMARK_API_KEY", "the main key"],
]);

/** Put a `labelled_by` in words. Any other is the name of a key. */
export const labellerName = (name) => LABELLERS.get(name) ?? name;

export function offerUndo(api, message, batch, then = () => {}) {
  async function undo() {
    await api.remove("documents", { batch });
    toast("Undone.");
    await then();
  }
  toast(message, button("Undo", undo));
}

export async function train({ api, address }) {
  go(address("training", { id: (await api.post("trainings", {})).id }));
}

export const trainButton = (context, look = "") => button("Train now", () => train(context), look);
