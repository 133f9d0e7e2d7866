// Sorts every row of a file, and gives the file back with the answers added.

import { call, isOutage, pause } from "../api.js";
import { fill, h } from "../dom.js";
import { count, number } from "../format.js";
import { button, field, form } from "../parts/controls.js";
import { nameOf, save } from "../parts/downloads.js";
import { card, figures, pageHead } from "../parts/layout.js";
import { notice, toast, working } from "../parts/notices.js";
import { fileSource } from "../parts/source.js";
import { isUntrained, untrained } from "../parts/untrained.js";

const RETRY_MILLISECONDS = 1000;

export function sortFile(context) {
  const { api, project, reload } = context;
  const head = pageHead("Sort a file", "Get your file back with an answer beside each row.");
  if (isUntrained(project)) return [head, untrained(context)];

  const isStories = project?.capabilities.trains === false;
  const purpose = { labelled: false, stored: false, kept: isStories };
  const source = fileSource(purpose);
  function onchange() {
    purpose.kept = keep.checked;
    source.refresh(); // the id column matters only for rows that are kept
  }
  const keep = h("input", { type: "checkbox", checked: purpose.kept, onchange });
  const keepHint =
    "They then count like any others, and their results go to your webhook and consumers." +
    (isStories ? " Otherwise they start no story, and are only matched with the running ones." : "");
  const asking = h(
    "section.card",
    form([source.node, field("Keep these documents in the project", keep, keepHint)], "Sort the file", sort),
  );
  const place = h("div.stack", asking);

  async function sort() {
    const upload = await source.request();
    if (!upload) throw new Error("Choose a file first.");
    const isKept = keep.checked;
    const query = { ...upload.options, collect: isKept, publish: isKept };
    const job = await upload.whileSending(api.post("jobs", upload.body, query));
    const stopped = new AbortController();
    const signal = AbortSignal.any([context.signal, stopped.signal]);
    const progress = progressCard(upload.body.name, job, () => stopped.abort());
    fill(place, progress.node);
    try {
      const file = await sortedFile(job, upload, progress, signal);
      fill(place, outcome(file, project, reload))
        .querySelector(".primary")
        .focus();
    } catch (error) {
      fill(place, asking);
      if (!signal.aborted) throw error;
      await call("DELETE", `v1/jobs/${job.id}`);
      toast(isKept ? "Sorting was stopped. The rows that were sorted are kept." : "Sorting was stopped.");
    }
  }
  return [head, place];
}

/** Follow a job to its end, and return its file with the results. An outage only delays it. */
async function sortedFile(job, { body, options }, progress, signal) {
  for (let now = job; ;) {
    signal.throwIfAborted();
    try {
      progress.show(now);
      if (now.status === "done")
        return await call("POST", `v1/jobs/${job.id}/file`, { body, query: options, asFile: true });
      now = await call("GET", `v1/jobs/${job.id}`, { query: { wait: 1 } });
      progress.warn(null);
    } catch (error) {
      if (!isOutage(error)) throw error;
      progress.warn(`${error.message} The page keeps trying.`);
      await pause(RETRY_MILLISECONDS);
    }
  }
}

function progressCard(name, { total }, stop) {
  const bar = h("progress", { max: total, value: 0, "aria-label": "Rows sorted" });
  const [state, warning] = [working(""), h("div")];
  const explanation = "Keep this page open until the file is ready. The project's later jobs wait for it.";
  return {
    node: card({ title: name, explanation, action: button("Stop", stop) }, bar, state, warning),
    show({ done, status }) {
      bar.value = done;
      fill(state, status === "done" ? "Writing the file…" : `${number(done)} of ${number(total)} sorted`);
    },
    warn: (message) => fill(warning, message && notice("warn", message)),
  };
}

function outcome(file, project, again) {
  const { ok, unsure, error } = JSON.parse(file.headers.get("Classmark-Statuses"));
  const isJson = /\.jsonl?$/.test(nameOf(file));
  const where = (part) => h("code", isJson ? `result.${part.replace("guess", "scores")}` : `result_${part}`);
  const { uses_labels: usesLabels, trains = true } = project?.capabilities ?? {};
  const [answer, guess] = usesLabels ? ["labels", "guess"] : ["cluster", "cluster"];
  return [
    figures(
      // A submit key is not told the kind of its project, and so not which columns it gives.
      [trains ? "Sure" : "In a story", number(ok), project && ["The answer is in ", where(answer)]],
      trains
        ? ["Unsure", number(unsure), project && ["The best guess is in ", where(guess)]]
        : unsure > 0 && ["In no story", number(unsure), "They fit none of the running ones"],
      error > 0 && ["Not sorted", number(error), ["The reason is in ", where("error")]],
    ),
    card(
      {
        title: `${nameOf(file)} is ready`,
        explanation: `It has ${count(ok + unsure + error, "row")}, in their order.`,
      },
      h(
        "div.row",
        button("Download", () => save(file), "primary"),
        button("Sort another file", again),
      ),
    ),
  ];
}
