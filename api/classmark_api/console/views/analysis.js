// One analysis: its progress while it runs, then its figures.

import { go } from "../address.js";
import { poll } from "../api.js";
import { fill, h } from "../dom.js";
import { ago, count, duration, secondsSince } from "../format.js";
import { optionsInWords, TYPES } from "../parts/analysis-types.js";
import { button, link } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { pageHead } from "../parts/layout.js";
import { notice, working } from "../parts/notices.js";
import { isFinished } from "../parts/outcome.js";
import { train } from "../parts/labelling.js";

export async function analysis(context) {
  const { api, query, address, may } = context;
  const path = `analyses/${encodeURIComponent(query.id)}`;
  const found = await api.get(path);
  const { type, options, documents, created, result, reason } = found;
  const [title] = TYPES[type];
  const remove = () => api.remove(path).then(() => go(address("analyses")));
  if (!isFinished(found))
    return h(
      "section.card.narrow",
      h("h1", title),
      progress(context, path, found),
      h("div", button("Stop", remove)),
    );

  const facts = [documents && count(documents, "document"), ago(created), optionsInWords(options)];
  const head = (...actions) => pageHead(title, facts.filter(Boolean).join(" · "), actions);
  const deletion = button(
    "Delete…",
    () => ask("Delete this analysis?", [], "Delete", remove, "danger"),
    "quiet",
  );
  if (!result) return [head(deletion, link("New analysis", address("analyses"))), notice("bad", reason)];

  const download = async () => save(`${context.name}-${type}.html`, (await api.get(`${path}/page`)).html);
  const best = type === "compare" && may("admin") && result.rows[0];
  return [
    head(
      deletion,
      button("Download the page", download),
      best && button("Serve the best…", () => askToServe(context, best), "primary"),
    ),
    (await api.get(`${path}/figures`)).sections.map(build),
  ];
}

const build = (node) => (typeof node === "string" ? node : h(node[0], node[1], node[2].map(build)));

function progress({ api, signal, reload }, path, first) {
  const [step, elapsed] = [working(""), h("p.muted")];
  function show({ status, documents, created, reason }) {
    const reading =
      documents === null ? "Reading the documents" : `Analysing ${count(documents, "document")}`;
    const text = status === "queued" ? "Waiting for the trainer, and for pages still being read" : reading;
    if (step.textContent !== text) fill(step, text); // a screen reader speaks each change
    fill(elapsed, `${duration(secondsSince(created))} so far. You can leave this page; it goes on. `, reason);
  }
  show(first);
  poll(signal, 500, async () => {
    const now = await api.get(path).catch((error) => (error.status === 404 ? {} : Promise.reject(error)));
    if (signal.aborted) return;
    if (isFinished(now)) await reload();
    else show(now);
  });
  return [step, elapsed];
}

function askToServe(context, { method, features }) {
  async function serve() {
    const settings = {
      method: method === "default" ? null : method,
      features: features.length ? features : null,
    };
    await context.api.patch("", settings);
    await train(context);
  }
  const effect = h("p", "It becomes the project's method, and a new version is trained with it.");
  ask(`Serve ${[method, ...features].join(", ")}?`, effect, "Train", serve);
}

function save(name, html) {
  const href = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  h("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}
