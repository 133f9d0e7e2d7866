// The Review page, with the documents to label, the labels to check, and reviewers' disagreements.

import { h } from "../dom.js";
import { tabs } from "../parts/controls.js";
import { documentRow } from "../parts/document-list.js";
import { labelScheme } from "../parts/label-picker.js";
import { trainButton } from "../parts/labelling.js";
import { card, pageHead } from "../parts/layout.js";
import { empty } from "../parts/notices.js";
import { QUEUES, ReviewQueue } from "../parts/review-queue.js";
import { isUntrained, untrained } from "../parts/untrained.js";

const TABS = { ...QUEUES, disputed: { tab: "Disputed" } };
const DISPUTES_SHOWN = 100;

export async function review(context) {
  const { project, query, address } = context;
  const explanation = "A few labels here teach more than many picked at random.";
  if (isUntrained(project)) return [pageHead("Review", explanation), untrained(context)];
  const which = Object.hasOwn(TABS, query.queue) ? query.queue : "to_label";
  const choices = Object.entries(TABS).map(([queue, { tab }]) => [tab, address("review", { queue })]);
  return [
    pageHead(
      "Review",
      explanation,
      tabs("Queue", choices, address("review", { queue: which }), "segments"),
      trainButton(context),
    ),
    await (which in QUEUES
      ? new ReviewQueue(context, await labelScheme(context), which).start()
      : disagreements(context)),
  ];
}

async function disagreements(context) {
  const query = { disputed: true, excerpt: true, limit: DISPUTES_SHOWN };
  const { documents, next } = await context.api.get("documents", query);
  if (!documents.length)
    return empty("No disagreements", "Documents where one key changed or removed another's label come here.");
  const part = next ? ` These are the newest ${DISPUTES_SHOWN}.` : "";
  const explanation = `The later choice counts. Open a document and choose, to settle it.${part}`;
  const rows = documents.map((stored) => documentRow(context, stored));
  return card({ title: "Labelled in two ways", explanation }, h("ul.documents", rows));
}
