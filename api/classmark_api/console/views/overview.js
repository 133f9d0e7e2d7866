// A project's first page: its warnings, its answers over time, and its latest results.

import { poll } from "../api.js";
import { fill, h, refill } from "../dom.js";
import { ago, count, duration, number, percent, sum } from "../format.js";
import { SERIES_COLOURS } from "../parts/charts.js";
import { link, tabs } from "../parts/controls.js";
import { card, figures, pageHead, table } from "../parts/layout.js";
import { mixChart } from "../parts/mix.js";
import { badge, empty, notice } from "../parts/notices.js";
import { latestResults } from "../parts/results.js";
import { takenOutNotice } from "../parts/taken-out.js";
import { isUntrained, untrained } from "../parts/untrained.js";

const SPANS = { hour: { count: 48, name: "48 hours" }, day: { count: 30, name: "30 days" } };
const REFRESH_MILLISECONDS = 2000;
const STATE_MILLISECONDS = 5000;
const AGEING_MILLISECONDS = 60_000; // after which “just now” is no longer true

export async function overview(context) {
  const { api, project, address, signal } = context;
  const [lead, warnings, feeds] = [h("span"), h("div.stack"), h("div.stack")];
  let shown;

  async function showState(now) {
    const versions = now.model ? (await api.get("models")).models : [];
    const serving = versions.find((version) => version.serving);
    fill(lead, summary(now));
    fill(feeds, now.feed_states.length > 0 && card({ title: "Feeds" }, feedTable(now.feed_states)));
    const state = JSON.stringify([now.warnings, serving]);
    if (state === shown) return;
    shown = state;
    // The API's own warning of documents that were taken out comes last, and is drawn with its remedies.
    const others = serving?.taken_out ? now.warnings.slice(0, -1) : now.warnings;
    refill(
      warnings,
      takenOutNotice({ ...context, project: now }, versions),
      others.map((warning) => notice("warn", warning)),
    );
  }

  const [activity] = await Promise.all([
    isUntrained(project) ? untrained(context) : liveActivity(context),
    showState(project),
  ]);
  poll(signal, STATE_MILLISECONDS, async () => {
    const now = await api.get("");
    if (signal.aborted) return;
    await (isUntrained(now) === isUntrained(project) ? showState(now) : context.reload());
  });
  const adding = !isUntrained(project) && link("Add documents", address("add"));
  return [pageHead("Overview", lead, adding), warnings, activity, feeds];
}

/** Draw the figures, the chart and the latest results, and keep them up to date. */
async function liveActivity(context) {
  const { api, query, address, signal } = context;
  const step = query.step === "day" ? "day" : "hour";
  const span = { step, count: SPANS[step].count, utc_offset: -new Date().getTimezoneOffset() };
  const fetchActivity = () =>
    api.get("activity", { ...span, top: context.project.capabilities.uses_labels ? SERIES_COLOURS : null });
  let periodsAt = performance.now();
  /** A month of many categories is slow to sum up, and changes little, so in between only the backlog is read. */
  async function nextActivity({ periods }) {
    if (step === "day" && performance.now() - periodsAt < AGEING_MILLISECONDS)
      return { ...(await api.get("activity", { count: 1, top: 1 })), periods };
    periodsAt = performance.now();
    return fetchActivity();
  }
  const [first, firstResults, nameOf] = await Promise.all([
    fetchActivity(),
    latestResults(context),
    mixNames(context),
  ]);
  let pointed = -Infinity;
  const onpointermove = () => (pointed = performance.now());
  const [live, chart, results] = [h("div"), h("div.stack"), h("div", { onpointermove }, firstResults)];

  function showChart({ periods }) {
    const quiet = empty(
      "Nothing sorted in this time",
      "Answers are counted here as documents arrive.",
      link("Try a text", address("try")),
    );
    fill(chart, periods.some(({ ok, unsure }) => ok + unsure) ? mixChart(periods, step, nameOf) : quiet);
  }

  let last = { activity: first, time: performance.now() };
  let listed = { total: first.backlog.results, time: last.time };
  const showFigures = (rate) =>
    fill(live, liveFigures(last.activity, rate, SPANS[step].name, context.project));
  async function refresh() {
    const [activity, before] = [await nextActivity(last.activity), last];
    const total = activity.backlog.results;
    last = { activity, time: performance.now() };
    showFigures(
      number(Math.ceil((1000 * (total - before.activity.backlog.results)) / (last.time - before.time))),
    );
    if (JSON.stringify(activity.periods) !== JSON.stringify(before.activity.periods)) showChart(activity);
    const isOld = total !== listed.total || last.time - listed.time > AGEING_MILLISECONDS;
    // The rows stay still while someone points at one, or reads one.
    if (isOld && last.time - pointed > REFRESH_MILLISECONDS && !document.querySelector("dialog")) {
      refill(results, await latestResults(context));
      listed = { total, time: last.time };
    }
  }
  showFigures("…");
  showChart(first);
  poll(signal, REFRESH_MILLISECONDS, refresh, () => showFigures("–"));

  const spans = Object.entries(SPANS).map(([value, { name }]) => [name, address("", { step: value })]);
  return [
    live,
    card(
      { title: "Answers over time", action: tabs("Time span", spans, address("", { step }), "segments") },
      chart,
    ),
    card({ title: "Latest results" }, results),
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

function liveFigures({ backlog, periods }, rate, span, { capabilities }) {
  const total = (name) => sum(periods.map((period) => period[name]));
  const answered = total("ok") + total("unsure");
  const checked = total("corrected")
    ? `You agreed with ${percent(total("confirmed") / total("corrected"))} of those checked`
    : `${number(total("unsure"))} unsure`;
  return figures(
    ["Right now", rate, "documents a second"],
    [
      "Waiting",
      number(backlog.documents),
      backlog.documents ? `for up to ${duration(backlog.oldest_seconds)}` : "Nothing is queued",
    ],
    [`Sorted in ${span}`, number(answered), count(total("errors"), "error")],
    capabilities.trains && ["Sure answers", answered ? percent(total("ok") / answered) : "–", checked],
  );
}

function feedTable(feeds) {
  const state = ({ polled, error }) =>
    error ? [badge("Failing", "bad"), " ", error] : polled ? badge("Working", "good") : badge("Not read yet");
  const columns = [
    ["Feed", ({ url }) => url],
    ["Last tried", ({ polled }) => polled && ago(polled)],
    ["State", state],
  ];
  return table("Feeds", columns, feeds);
}
