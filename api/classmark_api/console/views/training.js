// One training: its progress while it runs, then its outcome.

import { poll } from "../api.js";
import { fill, h } from "../dom.js";
import { count, duration, percent, secondsSince } from "../format.js";
import { button, link } from "../parts/controls.js";
import { openDocuments } from "../parts/document-list.js";
import { agreementSentence } from "../parts/llm.js";
import { notice } from "../parts/notices.js";
import { isFinished, outcomeBadge } from "../parts/outcome.js";
import { promoteButton } from "../parts/promotion.js";

export async function training(context) {
  const { api, query, signal, reload } = context;
  const fetchTraining = () => api.get(`trainings/${encodeURIComponent(query.id)}`);
  const first = await fetchTraining();
  // The project is read again, since the training may have ended since the page was opened.
  if (isFinished(first)) return outcome({ ...context, project: await api.get("") }, first);

  const [steps, elapsed] = [h("ol.steps"), h("p.muted")];
  function show(now, { documents }) {
    const total = documents.labelled + documents.unlabelled;
    const stored = total ? count(total, "document") : "the categories";
    const active = documents.pending ? 0 : now.status === "queued" ? 1 : 2;
    const names = [
      documents.pending ? `Reading pages: ${count(documents.pending, "page")} to go` : `Read ${stored}`,
      active === 1 ? "Waiting for the trainer" : "Handed to the trainer",
      "Learning, and testing the result",
    ];
    fill(
      steps,
      names.map((name, at) =>
        h("li", { class: at < active && "done", "aria-current": at === active && "step" }, name),
      ),
    );
    fill(
      elapsed,
      `${duration(secondsSince(now.created))} so far. You can leave this page; the training goes on. `,
      now.reason,
    );
  }
  show(first, context.project);
  poll(signal, 500, async () => {
    const [now, project] = await Promise.all([fetchTraining(), api.get("")]);
    if (signal.aborted) return;
    if (isFinished(now)) await reload();
    else show(now, project);
  });
  return h("section.card.narrow", h("h1", "Training"), steps, elapsed);
}

function headline({ accuracy, micro_f1: microF1 }) {
  return microF1 === undefined
    ? `It was right on ${percent(accuracy, 1)} of the examples held back to test it.`
    : `Label by label, it scored ${percent(microF1, 1)} (micro F1) on the examples held back to test it.`;
}

async function outcome(context, finished) {
  const { address, project } = context;
  const { status, model, metrics, reason, suspects } = finished;
  const { models: kept } = status === "rejected" ? await context.api.get("models") : { models: [] };
  const version = kept.find((one) => one.version === model);
  const overruled = version?.promoted;
  const title = {
    promoted: `Version ${model} is ready`,
    rejected: overruled ? `Version ${model} was promoted by hand` : `Version ${model} was not put to use`,
    failed: "The training failed",
    skipped: "There was nothing new to learn",
  }[status];
  const clustered = project.capabilities.has_clusters;
  const isMeasured = "accuracy" in metrics || "llm_agreement" in metrics;
  const about = "These disagree most with the earlier labels. Open one to change its label.";
  const unread = `${count(project.documents.failed, "page")} could not be read. `;
  return h(
    "section.card.narrow",
    h("div", outcomeBadge(finished)),
    h("h1", title),
    "accuracy" in metrics && h("p.lead", headline(metrics)),
    "llm_agreement" in metrics && h("p.lead", agreementSentence(metrics)),
    model && !clustered && !isMeasured && h("p.lead", "It has too few labelled examples to be tested."),
    project.llm_state?.error && notice("warn", `The LLM has stopped labelling. ${project.llm_state.error}`),
    "clusters" in metrics && h("p.lead", `It found ${count(metrics.clusters, "cluster")}.`),
    h("p.muted", reason),
    project.documents.failed > 0 &&
      notice("warn", unread, h("a", { href: address("documents") }, "See the documents")),
    h(
      "div.row",
      // The schedule may have trained a new project while its upload was being reported.
      ["promoted", "skipped"].includes(status) &&
        project.model &&
        (clustered
          ? link("See the clusters", address("clusters"), "primary")
          : link("Try it", address("try"), "primary")),
      suspects?.documents.length > 0 &&
        button(
          "See the suspect labels",
          () => openDocuments(context, "Suspect labels", about, suspects.documents),
          "primary",
        ),
      suspects?.batches.length > 0 && link("Take out a batch", address("add")),
      (status === "failed" || suspects?.settings.length > 0) &&
        context.may("admin") &&
        link("Change the settings", address("settings")),
      version && promoteButton(context, version),
      model && !clustered && isMeasured
        ? link("See how it does", address("model", { version: model }))
        : link("All versions", address("models")),
      status === "failed" && link("Add documents", address("add")),
    ),
  );
}
