// The chart of how the answers divide among categories or clusters over time.

import { sum } from "../format.js";
import { SERIES_COLOURS, stackedBars } from "./charts.js";

const FEWEST_BARS = 13;
const NOON_MILLISECONDS = 12 * 3600_000;
const STAMPS = {
  hour: new Intl.DateTimeFormat("en", {
    weekday: "short",
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
  }),
  day: new Intl.DateTimeFormat("en", { month: "short", day: "numeric" }),
};

/** Count answers under the names to show, so that merged clusters are one. */
function byName(mix, nameOf) {
  const counts = new Map();
  for (const [key, answers] of Object.entries(mix))
    counts.set(nameOf(key), (counts.get(nameOf(key)) ?? 0) + answers);
  return counts;
}

/** Count a period's labels, of which a document may have several. Stories have no mix. */
const total = ({ ok, unsure, mix, others }) => Math.max(ok + unsure, sum(Object.values(mix)) + others);

/** Draw the chart. `nameOf` turns a label or a cluster's id into the name to show. */
export function mixChart(all, step, nameOf) {
  const firstBusy = all.findIndex(({ ok, unsure }) => ok + unsure);
  const periods = all.slice(Math.min(firstBusy, all.length - FEWEST_BARS));
  const mixes = periods.map(({ mix }) => byName(mix, nameOf));
  const keys = [...new Set(mixes.flatMap((mix) => [...mix.keys()]))];
  const leading = keys
    .map((key) => ({ name: key, values: mixes.map((mix) => mix.get(key) ?? 0) }))
    .sort((a, b) => sum(b.values) - sum(a.values))
    .slice(0, SERIES_COLOURS)
    .map((series, rank) => ({ ...series, colour: `series-${rank}` }));
  const rest = periods.map((period, at) => total(period) - sum(leading.map(({ values }) => values[at])));
  const others = keys.length
    ? { name: "All others", colour: "series-rest", values: rest }
    : { name: "Articles", colour: "series-0", values: rest };
  // A day is named by its noon, since before a change of the clocks it begins an hour from midnight.
  const named = step === "day" ? NOON_MILLISECONDS : 0;
  const labels = periods.map(({ start }) => STAMPS[step].format(Date.parse(start) + named));
  return stackedBars(`Answers by ${step}`, labels, sum(rest) ? [...leading, others] : leading);
}
