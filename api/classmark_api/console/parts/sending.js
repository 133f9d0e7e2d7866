// Sending new documents to a project, and saying what was stored.

import { isOutage, pause } from "../api.js";
import { h } from "../dom.js";
import { count, number } from "../format.js";
import { button } from "./controls.js";
import { openDialog } from "./dialog.js";
import { notice, toast } from "./notices.js";
import { outcomeList, problemList, storedCount } from "./tally.js";

const RETRY_MILLISECONDS = 2000;

/** Store a source's request to train on, or submit it as a job to a project that does not train. */
export async function sendDocuments(api, capabilities, request) {
  const { body, options, preview, whileSending = (sending) => sending, tell } = request;
  const post = (part, more) => api.post(part, body, { ...options, ...more });
  async function add(on_id_clash) {
    try {
      return await whileSending(post("documents", { on_id_clash }));
    } catch (error) {
      const trial = () => post("documents", { on_id_clash: on_id_clash ?? "replace", dry_run: true });
      const mayBePartial = isOutage(error) || error.status >= 500 || error.code === "concurrent_change";
      if (tell && mayBePartial) tellWhatIsStored(trial, tell);
      throw error;
    }
  }
  if (capabilities.trains) return report(await store(add), preview);
  const { total } = await whileSending(post("jobs"));
  const unreadable = preview?.unreadable ?? 0;
  const leftOut = unreadable ? ` ${count(unreadable, "row")} could not be read.` : "";
  toast(`${count(total - unreadable, "document")} sent to join the stories.${leftOut}`);
}

async function store(add) {
  try {
    return await add();
  } catch (error) {
    if (error.code !== "id_clash") throw error;
    return add(await askAboutIds());
  }
}

/** A long file is stored in steps, so after an interruption, find out by a dry run how far it got. */
async function tellWhatIsStored(trial, tell) {
  const again = "Send it again to finish. Nothing is stored twice.";
  const place = notice("warn", `The upload was interrupted, and a part of the file may be stored. ${again}`);
  for (tell(place); place.isConnected; await pause(RETRY_MILLISECONDS)) {
    try {
      const { tally } = await trial();
      const all = count(storedCount(tally), "document");
      const stored = `The upload was interrupted. Stored so far: ${number(tally.unchanged)} of its ${all}.`;
      return place.replaceWith(notice("warn", `${stored} ${again}`));
    } catch (error) {
      // A new project that got no document has been deleted again.
      if (error.code === "unknown_project") return place.replaceWith(notice("warn", "Nothing was stored."));
      if (!isOutage(error)) return;
    }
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
