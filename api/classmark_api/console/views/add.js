// The Add documents view: upload a file or addresses, and take out earlier batches.

import { go } from "../address.js";
import { h } from "../dom.js";
import { ago, count } from "../format.js";
import { button, field, form } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { card, pageHead, table, unseen } from "../parts/layout.js";
import { badge, toast } from "../parts/notices.js";
import { firstOf } from "../parts/paging.js";
import { documentSource, sendDocuments } from "../parts/source.js";
import { train } from "../parts/labelling.js";

const sizeOf = ({ documents, repeated }) => documents + repeated;

export async function add(context) {
  const { api, project, address } = context;
  const batches = (await api.get("batches")).batches.filter(sizeOf);
  const source = documentSource({ labelled: project.capabilities.uses_labels });
  const thenTrain = h("input", { type: "checkbox", checked: project.capabilities.trains });

  async function send() {
    const request = source.request();
    if (!request) throw new Error("Choose a file or paste some addresses first.");
    await sendDocuments(api, project.capabilities, request);
    if (thenTrain.checked) await train(context);
    else go(address(project.capabilities.trains ? "documents" : "stories"));
  }

  const fields = [source.node, thenTrain.checked && field("Train when they are in", thenTrain)];
  return [
    pageHead("Add documents", "A document that is already stored is updated, not doubled."),
    h("section.card", form(fields, "Add documents", send)),
    batches.length > 0 && batchHistory(context, batches),
  ];
}

function batchHistory({ api, address, reload }, batches) {
  function askToTakeOut(batch) {
    const effect = h(
      "p",
      "The documents that it added are removed, and those that it changed are restored. " +
        "What another batch also gave stays.",
    );
    async function takeOut() {
      await api.remove("documents", { batch: batch.id });
      toast("Taken out. The next training will go without it.");
      await reload();
    }
    ask(`Take out ${count(sizeOf(batch), "document")}?`, effect, "Take out", takeOut, "danger");
  }
  const columns = [
    [
      "Batch",
      ({ id, documents, repeated }) =>
        h(
          "div.row",
          documents > 0 && h("a", { href: address("documents", { batch: id }) }, count(documents, "document")),
          repeated > 0 && h("span.muted", `${count(repeated, "document")} already stored`),
        ),
    ],
    [
      "When",
      ({ time, suspect }) => h("div.row", ago(time), suspect && badge("Made the model worse", "warn")),
    ],
    [unseen("Actions"), (batch) => button("Take out…", () => askToTakeOut(batch), "quiet")],
  ];
  return card(
    { title: "Earlier batches", explanation: "Each upload and each correction can be taken out again." },
    firstOf(batches, 10, (some) => table("Batches", columns, some)),
  );
}
