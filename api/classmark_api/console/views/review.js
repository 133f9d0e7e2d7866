// The Review page, with the documents to label and the labels to check.

import { tabs } from "../parts/controls.js";
import { ReviewQueue, QUEUE_SIZE, QUEUES } from "../parts/review-queue.js";
import { labelScheme } from "../parts/label-picker.js";
import { pageHead } from "../parts/layout.js";
import { trainButton } from "../parts/labelling.js";
import { isUntrained, untrained } from "../parts/untrained.js";

export async function review(context) {
  const { project, query, address } = context;
  const explanation = "A few labels here teach more than many picked at random.";
  if (isUntrained(project)) return [pageHead("Review", explanation), untrained(context)];
  const which = query.queue === "to_check" ? "to_check" : "to_label";
  const [scheme, first] = await Promise.all([
    labelScheme(context),
    context.api.get("review", { limit: QUEUE_SIZE }),
  ]);
  const choices = Object.entries(QUEUES).map(([queue, { tab }]) => [tab, address("review", { queue })]);
  return [
    pageHead(
      "Review",
      explanation,
      tabs("Queue", choices, address("review", { queue: which }), "segments"),
      trainButton(context),
    ),
    new ReviewQueue(context, scheme, which, first).node,
  ];
}
