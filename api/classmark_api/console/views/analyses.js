// The form that starts an analysis, and the list of earlier ones.

import { go } from "../address.js";
import { call, poll } from "../api.js";
import { fill, h } from "../dom.js";
import { ago } from "../format.js";
import { optionsOf, optionsInWords, TYPES } from "../parts/analysis-types.js";
import { field, form, link } from "../parts/controls.js";
import { card, pageHead, table } from "../parts/layout.js";
import { empty } from "../parts/notices.js";
import { isFinished, outcomeBadge } from "../parts/outcome.js";
import { yesOrNo } from "../parts/setting-inputs.js";

export async function analyses(context) {
  const { api, project, address } = context;
  const [{ analyses: earlier }, offer] = await Promise.all([api.get("analyses"), call("GET", "v1/methods")]);
  const { labelled, unlabelled, pending } = project.documents;
  const adding = link("Add documents", address("add"), "primary");
  return [
    pageHead("Analyses", "See what the documents hold, and which method suits them."),
    labelled + unlabelled + pending
      ? card({ title: "New analysis" }, starter(context, optionsOf(offer)))
      : empty("Nothing to analyse yet", "An analysis looks at the project's documents.", adding),
    earlier.length > 0 && card({ title: "Earlier analyses" }, history(context, earlier)),
  ];
}

function starter({ api, project, address }, options) {
  const place = h("div.columns");
  let chosen;

  function choose(type) {
    const collected = () => yesOrNo(!project.capabilities.uses_labels);
    const all = [...options[type], ["collected", "Include the documents that jobs brought", collected]];
    const fields = all.map(([name, label, input, hint]) => ({ name, label, hint, ...input() }));
    chosen = () => [["type", type], ...fields.map(({ name, read }) => [name, read()])];
    fill(
      place,
      fields.map(({ name, label, control, hint }) => field(label, Object.assign(control, { name }), hint)),
    );
  }

  async function start() {
    const body = Object.fromEntries(chosen().filter(([, value]) => value !== null));
    go(address("analysis", { id: (await api.post("analyses", body)).id }));
  }

  const types = Object.keys(TYPES).filter((type) => type !== "compare" || project.capabilities.uses_labels);
  const tile = (type, at) =>
    h(
      "label.goal",
      h("input", { type: "radio", name: "type", checked: !at, onchange: () => choose(type) }),
      h("strong", TYPES[type][0]),
      h("span.muted", TYPES[type][1]),
    );
  choose(types[0]);
  const tiles = h(
    "div.goals.threes",
    { role: "radiogroup", "aria-label": "Type of analysis" },
    types.map(tile),
  );
  return form([tiles, place], "Run the analysis", start);
}

function history({ api, address, signal }, first) {
  const columns = [
    ["Analysis", ({ id, type }) => h("a", { href: address("analysis", { id }) }, TYPES[type][0])],
    ["Options", ({ options }) => h("span.muted", optionsInWords(options))],
    ["Outcome", outcomeBadge],
    ["Asked for", ({ created }) => h("span.when", ago(created))],
  ];
  const place = h("div", table("Analyses", columns, first));
  const statuses = (all) => all.map(({ status }) => status).join();
  let shown = first;
  poll(signal, 1000, async () => {
    if (shown.every(isFinished)) return true;
    const now = (await api.get("analyses")).analyses;
    if (statuses(now) !== statuses(shown)) fill(place, table("Analyses", columns, now));
    shown = now;
  });
  return place;
}
