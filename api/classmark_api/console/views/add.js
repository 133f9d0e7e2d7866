import { go } from "../address.js";
import { h } from "../dom.js";
import { ago, count } from "../format.js";
import { button, field, form } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { card, pageHead, table, unseen } from "../parts/layout.js";
import { badge, toast } from "../parts/notices.js";
import { firstOf } from "../parts/paging.js";
import { documentSource, sendDocuments } from "../parts/source.js";
import { train } from "../parts/teaching.js";

export async function add(context) {
  const { api, project, address } = context;
  const batches = (await api.get("batches")).batches.filter((batch) => batch.documents);
  const source = documentSource({ labelled: project.kind === "categories" });
  const thenTrain = h("input", { type: "checkbox", checked: project.kind !== "stories" });

  async function send() {
    const request = source.request();
    if (!request) throw new Error("Choose a file or paste some addresses first.");
    await sendDocuments(api, project.kind, request);
    if (thenTrain.checked) await train(context);
    else go(address(project.kind === "stories" ? "stories" : "documents"));
  }

  const fields = [source.node, thenTrain.checked && field("Train when they are in", thenTrain)];
  return [
    pageHead("Add documents", "A document that is already stored is updated, not doubled."),
    h("section.card", form(fields, "Add documents", send)),
    batches.length > 0 && history(context, batches),
  ];
}

function history({ api, address, reload }, batches) {
  function askToTakeOut({ id, documents }) {
    const effect = h("p", "The documents that it added are removed, and those that it changed are restored.");
    async function takeOut() {
      await api.remove("documents", { batch: id });
      toast("Taken out. The next training will go without it.");
      await reload();
    }
    ask(`Take out ${count(documents, "document")}?`, effect, "Take out", takeOut, "danger");
  }
  const columns = [
    [
      "Batch",
      ({ id, documents }) =>
        h("a", { href: address("documents", { batch: id }) }, count(documents, "document")),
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
