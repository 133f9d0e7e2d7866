// The Add documents view: upload a file or addresses, and take out earlier batches.

import { go } from "../address.js";
import { h } from "../dom.js";
import { batchHistory } from "../parts/batches.js";
import { field, form } from "../parts/controls.js";
import { train } from "../parts/labelling.js";
import { pageHead } from "../parts/layout.js";
import { sendDocuments } from "../parts/sending.js";
import { documentSource } from "../parts/source.js";

export async function add(context) {
  const { api, project, address } = context;
  const { trains, uses_labels: labelled } = project.capabilities;
  const source = documentSource({ labelled, api: trains ? api : null });
  const thenTrain = h("input", { type: "checkbox", checked: trains });

  async function send() {
    const request = await source.request();
    if (!request) throw new Error("Choose a file or paste some addresses first.");
    await sendDocuments(api, project.capabilities, request);
    if (thenTrain.checked) await train(context);
    else go(address(trains ? "documents" : "stories"));
  }

  const fields = [source.node, trains && field("Train when they are in", thenTrain)];
  return [
    pageHead("Add documents", "A document that is already stored is updated, not doubled."),
    h("section.card", form(fields, "Add documents", send)),
    await batchHistory(context),
  ];
}
