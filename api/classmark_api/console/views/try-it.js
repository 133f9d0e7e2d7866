// Sorts one document that the visitor gives, and shows the answer.

import { call, pause } from "../api.js";
import { fill, h } from "../dom.js";
import { percent } from "../format.js";
import { SEPARATOR } from "../parts/category-search.js";
import { measured } from "../parts/charts.js";
import { button, field, form } from "../parts/controls.js";
import { openDialog } from "../parts/dialog.js";
import { isWebAddress } from "../parts/excerpts.js";
import { labelPicker, labelScheme } from "../parts/label-picker.js";
import { card, pageHead } from "../parts/layout.js";
import { badge, empty, eventually, notice, working } from "../parts/notices.js";
import { documentView } from "../parts/document-view.js";
import { addLabelled, labelledAs, offerLabelUndo, saveLabels } from "../parts/labelling.js";
import { isUntrained, untrained } from "../parts/untrained.js";

const WAIT_SECONDS = 10;
const ADDRESS_WITHOUT_SCHEME = /^([\p{L}\p{N}-]+\.)+\p{L}{2,}(:\d+)?([/?#]\S*)?$/u;

export function tryIt(context) {
  const { project } = context;
  const remark =
    project && !project.capabilities.trains
      ? "It changes no story."
      : `It is not stored${project?.capabilities.uses_labels ? " unless you label it" : ""}.`;
  const head = pageHead("Try it", `See where a text or a web page would go. ${remark}`);
  if (isUntrained(project)) return [head, untrained(context)];

  const onkeydown = (event) =>
    event.key === "Enter" && (event.ctrlKey || event.metaKey) && asking.requestSubmit();
  const input = h("textarea", { rows: 10, required: true, autofocus: true, dir: "auto", onkeydown });
  const invitation = () =>
    empty("The answer appears here", "With how sure it is, and the words that decided.");
  const answer = h("div.answer", { "aria-live": "polite" }, invitation());

  async function sort() {
    const text = input.value.trim().replace(ADDRESS_WITHOUT_SCHEME, "https://$&");
    const given = isWebAddress(text) ? { url: text } : { text };
    fill(answer, h("div.empty", working(given.url ? "Fetching the page…" : "Sorting…")));
    let shown = invitation();
    try {
      shown = describe(context, await assign(context, given));
    } finally {
      fill(answer, shown).scrollIntoView({ block: "nearest" });
    }
  }

  const beside = h("span.hint.keys", h("kbd", "Ctrl"), h("kbd", "Enter"));
  const asking = form(field("Text or web address", input), "Sort it", sort, { beside });
  return [head, h("div.halves", h("section.card", asking), answer)];
}

async function assign({ api, signal }, given) {
  const wait = { wait: WAIT_SECONDS };
  let job = await api.post(
    "jobs",
    { documents: [given], include: ["text", "explanation"], collect: false, publish: false },
    wait,
  );
  while (job.status !== "done") {
    await pause(250); // a crowded service does not wait
    signal.throwIfAborted();
    job = await call("GET", `v1/jobs/${job.id}`, { query: wait });
  }
  return (job.results ?? (await call("GET", `v1/jobs/${job.id}/results`)).results)[0];
}

function describe(context, result) {
  const { status, labels, error, explanation = [] } = result;
  const [cluster, story] = result.scores ? [null, result.cluster] : [result.cluster, null];
  if (error) return notice("bad", error.message);
  if (result.model === null && status !== "ok") return notice("info", "It fits no running story.");
  const scores = cluster ? [{ label: cluster.name, score: cluster.score }] : result.scores;
  const terms = explanation.map(({ term }) => term);
  const sure = status === "ok";
  const isBroad = labels?.some((label) => scores[0].label.startsWith(label + SEPARATOR));
  const likely = isBroad
    ? "It is sure of this much, but of no narrower category. These are the likeliest."
    : "How likely each category is";
  const measure = cluster ? "How closely it fits" : likely;
  return card(
    {
      title: sure ? (cluster?.name ?? labels.join(", ")) : "Unsure",
      explanation: sure ? measure : whyUnsure(context, result),
      action: !cluster && context.may("teach") && correctButton(context, result),
    },
    h(
      "dl.scores",
      scores.map(({ label, score }) => [
        h("dt", h("bdi", label)),
        h("dd", measured(score, percent(score, 1))),
      ]),
    ),
    story?.id > 0 && notice("info", `It fits the story “${story.name}”.`),
    result.duplicate_of && notice("info", `It is a copy of the document ${result.duplicate_of}.`),
    terms.length > 0 && [
      h("h3", "The words that decided"),
      h(
        "div.row",
        terms.map((term) => badge(term, "term")),
      ),
    ],
    documentView(result, { terms }),
  );
}

function whyUnsure({ project }, { reason, scores }) {
  if (!scores) return "It is too far from every cluster. This is the nearest.";
  const target = project?.precision ? ` of ${percent(project.precision, 1)}` : "";
  const reasons = {
    unfamiliar: "The text is unlike those that the model learnt from, so these scores cannot be trusted.",
    rare_category: "It may belong to the rare category that is listed last.",
    precision: `Scores like these have not been right often enough to meet the project's target${target}.`,
  };
  return reasons[reason] ?? "No category is likely enough. These are its best guesses.";
}

/** Draw the button that labels the text on screen, or the stored documents that have it already. */
function correctButton(context, result) {
  const { api } = context;
  const { id, text, title, url, final_url, scores } = result;
  let earlier; // the batch of the last correction, which another replaces, so that one Undo removes both

  async function save(copies, labels) {
    const batch = await (copies.length
      ? saveLabels(api, copies, labels)
      : addLabelled(api, [{ id, text, title, url, labels }]));
    if (!batch) return;
    if (earlier && copies.some((stored) => stored.batch === earlier))
      await api.remove("documents", { batch: earlier });
    earlier = batch;
    offerLabelUndo(api, "Saved. The next training will learn from it.", batch, copies[0]?.id ?? id);
  }

  async function picker(close) {
    const [scheme, { documents: copies }] = await Promise.all([
      labelScheme(context),
      api.post("copies", { text, urls: [url, final_url].filter(Boolean) }),
    ]);
    const labelled = copies.find(({ labels }) => labels);
    return [
      labelled &&
        notice("info", `It is stored already, labelled ${labelledAs(labelled)}. Your choice replaces that.`),
      labelPicker(scheme, { scores, current: labelled?.labels }, (labels) => save(copies, labels).then(close))
        .node,
    ];
  }
  return button("Correct it…", () => {
    openDialog("Where does it belong?", (close) => eventually(picker(close)));
  });
}
