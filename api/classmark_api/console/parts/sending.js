// Sending new documents to a project, and saying what was stored.

import { h } from "../dom.js";
import { count, number } from "../format.js";
import { button } from "./controls.js";
import { openDialog } from "./dialog.js";
import { notice, toast } from "./notices.js";
import { outcomeList, problemList, storedCount } from "./tally.js";

/** Store a source's request to train on, or submit it as a job to a project that does not train. */
export async function sendDocuments(api, capabilities, request) {
  const { body, options, preview, whileSending = (sending) => sending } = request;
  const send = (part, more) => whileSending(api.post(part, body, { ...options, ...more }));
  if (capabilities.trains) return report(await store(send), preview);
  const { total } = await send("jobs");
  const unreadable = preview?.unreadable ?? 0;
  const leftOut = unreadable ? ` ${count(unreadable, "row")} could not be read.` : "";
  toast(`${count(total - unreadable, "document")} sent to join the stories.${leftOut}`);
}

async function store(send) {
  try {
    return await send("documents");
  } catch (error) {
    if (error.code !== "id_clash") throw error;
    return send("documents", { on_id_clash: await askAboutIds() });
  }
}

/** Say what was stored: in passing if every row gave a new document, and else in a dialog. */
async function report({ tally, errors, notes }, preview) {
  const stored = storedCount(tally);
  if (!stored) throw new Error(`Nothing was stored. ${errors[0].message}`);
  const unseen = notes.filter((note) => !preview?.notes.includes(note));
  const title = `${count(stored, "document")} stored`;
  if (stored === tally.new && !tally.repeats && !errors.length && !unseen.length) return toast(`${title}.`);
  // A file's messages name their row themselves.
  const reasons = errors.map(({ index, message }) =>
    preview ? message : `Address ${number(index + 1)}: ${message}`,
  );
  await openDialog(title, (close) => [
    outcomeList({ ...tally, left_out: errors.length }, { done: true }),
    unseen.map((note) => notice("warn", note)),
    errors.length > 0 && [
      problemList(reasons, errors.length),
      h("p", "Mend these and add them again. Nothing is stored twice."),
    ],
    h("div.row", button("Continue", close, "primary")),
  ]);
}

/** Ask what to do with a file whose ids belong to other documents. Closing the dialog adds nothing. */
async function askAboutIds() {
  let choice;
  await openDialog("These ids are already in use", (close) => {
    const choose = (chosen) => () => {
      choice = chosen;
      close();
    };
    return [
      h(
        "p",
        "Stored documents have the same ids as this file, but unrelated texts. That happens when two files " +
          "both number their rows from 1. Keep both, and this file's documents get new ids.",
      ),
      h(
        "div.row",
        button("Keep both", choose("keep"), "primary"),
        button("Replace the stored ones", choose("replace"), "danger"),
      ),
    ];
  });
  if (!choice) throw new Error("Nothing was added.");
  return choice;
}
