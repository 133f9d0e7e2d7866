// A project's first page: its warnings, its answers over time, and its latest results.

import { poll } from "../api.js";
import { fill, h } from "../dom.js";
import { ago, count, duration, number, percent, sum } from "../format.js";
import { link, tabs } from "../parts/controls.js";
import { card, figures, pageHead, table } from "../parts/layout.js";
import { mixChart } from "../parts/mix.js";
import { badge, empty, notice } from "../parts/notices.js";
import { latestResults } from "../parts/results.js";
import { isUntrained, untrained } from "../parts/untrained.js";

const SPANS = { hour: { count: 48, name: "48 hours" }, day: { count: 30, name: "30 days" } };
const REFRESH_MILLISECONDS = 2000;

export async function overview(context) {
  const { api, project, query, address, signal } = context;
  if (isUntrained(project)) return [pageHead("Overview"), untrained(context)];

  const step = query.step === "day" ? "day" : "hour";
  const fetchActivity = () => api.get("activity", { step, count: SPANS[step].count });
  const [first, firstResults, nameOf] = await Promise.all([
    fetchActivity(),
    latestResults(context),
    mixNames(context),
  ]);
  const [live, chart, results] = [h("div"), h("div.stack"), h("div", firstResults)];

  function show({ backlog, periods }, rate) {
    fill(live, liveFigures(backlog, periods, rate, SPANS[step].name));
    if (rate === 0) return;
    const quiet = empty(
      "Nothing sorted in this time",
      "Answers are counted here as documents arrive.",
      link("Try a text", address("try")),
    );
    fill(chart, periods.some(({ ok, unsure }) => ok + unsure) ? mixChart(periods, step, nameOf) : quiet);
  }

  let last = { total: first.backlog.results, time: performance.now() };
  show(first, null);
  poll(signal, REFRESH_MILLISECONDS, async () => {
    const activity = await fetchActivity();
    const now = { total: activity.backlog.results, time: performance.now() };
    const rate = (1000 * (now.total - last.total)) / (now.time - last.time);
    last = now;
    show(activity, rate);
    if (rate && !results.matches(":hover, :focus-within")) fill(results, await latestResults(context));
  });

  const spans = Object.entries(SPANS).map(([value, { name }]) => [name, address("", { step: value })]);
  return [
    pageHead("Overview", summary(project), link("Add documents", address("add"))),
    project.warnings.map((warning) => notice("warn", warning)),
    live,
    card(
      { title: "Answers over time", action: tabs("Time span", spans, address("", { step }), "segments") },
      chart,
    ),
    card({ title: "Latest results" }, results),
    project.feed_states.length > 0 && card({ title: "Feeds" }, feedTable(project.feed_states)),
  ];
}

function summary({ capabilities, model, documents }) {
  const stored = capabilities.uses_labels
    ? count(documents.labelled, "labelled document")
    : count(documents.labelled + documents.unlabelled, "document");
  return model ? `Version ${model} is in use. The project has ${stored}.` : `The project has ${stored}.`;
}

async function mixNames({ api, project }) {
  if (!project.capabilities.has_clusters) return (label) => label;
  const names = new Map((await api.get("clusters")).clusters.map(({ id, name }) => [String(id), name]));
  return (id) => names.get(id) ?? `Former cluster ${id}`;
}

function liveFigures(backlog, periods, rate, span) {
  const total = (name) => sum(periods.map((period) => period[name]));
  const answered = total("ok") + total("unsure");
  const checked = total("corrected")
    ? `You agreed with ${percent(total("confirmed") / total("corrected"))} of those checked`
    : `${number(total("unsure"))} unsure`;
  return figures(
    ["Right now", rate === null ? "…" : number(Math.ceil(rate)), "documents a second"],
    [
      "Waiting",
      number(backlog.documents),
      backlog.documents ? `for up to ${duration(backlog.oldest_seconds)}` : "Nothing is queued",
    ],
    [`Sorted in ${span}`, number(answered), count(total("errors"), "error")],
    ["Sure answers", answered ? percent(total("ok") / answered) : "–", checked],
  );
}

function feedTable(feeds) {
  const state = ({ polled, error }) =>
    error ? [badge("Failing", "bad"), " ", error] : polled ? badge("Working", "good") : badge("Not read yet");
  const columns = [
    ["Feed", ({ url }) => url],
    ["Last read", ({ polled }) => polled && ago(polled)],
    ["State", state],
  ];
  return table("Feeds", columns, feeds);
}
