// What a page shows while its project has no model.

import { link } from "./controls.js";
import { empty } from "./notices.js";
import { trainButton } from "./labelling.js";

export const isUntrained = (project) => project?.model === null && project.capabilities.trains;

export function untrained(context) {
  const { labelled, unlabelled, pending } = context.project.documents;
  const hasDocuments = labelled + unlabelled + pending > 0;
  return empty(
    "No model yet",
    hasDocuments
      ? "The documents are here. A training turns them into a model."
      : "Add some documents to learn from.",
    hasDocuments && trainButton(context, "primary"),
    link("Add documents", context.address("add"), hasDocuments ? "" : "primary"),
  );
}
