// Tells when the version in use has learnt from documents that were taken out, and offers the ways back.

import { h } from "../dom.js";
import { count } from "../format.js";
import { openDialog } from "./dialog.js";
import { trainButton } from "./labelling.js";
import { notice, toast } from "./notices.js";
import { promoteButton } from "./promotion.js";

/** Draw the notice, or return null if the version in use learnt from nothing that was taken out. */
export function takenOutNotice(context, versions) {
  const serving = versions.find((version) => version.serving);
  if (!serving?.taken_out) return null;
  const clean = versions.find(
    ({ version, promoted, damaged, taken_out: takenOut }) =>
      version < serving.version && promoted && !damaged && !takenOut,
  );
  const words =
    `Version ${serving.version} is in use, and learnt from ${count(serving.taken_out, "document")} ` +
    "that you have taken out. Its answers reflect that until another version replaces it.";
  const rollback = clean && promoteButton(context, clean, `Roll back to version ${clean.version}`);
  return notice("warn", h("span", words), h("div.row", trainButton(context, "primary"), rollback));
}

/** After a batch is taken out, say so, and offer to retrain or roll back if the version in use learnt from it. */
export async function offerRetraining(context) {
  const versions = context.project.model ? (await context.api.get("models")).models : [];
  if (!takenOutNotice(context, versions)) return toast("Taken out.");
  openDialog("Taken out", (close) => {
    const reload = () => context.reload().then(close);
    return takenOutNotice({ ...context, reload }, versions);
  });
}
