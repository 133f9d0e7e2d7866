// Says what becomes of a file's rows, before they are sent and afterwards.

import { h } from "../dom.js";
import { count, number } from "../format.js";

const PROBLEMS_SHOWN = 20;
// For each outcome, what it is called beforehand and afterwards.
const OUTCOMES = {
  new: ["New", "New"],
  replaced: [
    "Will replace a stored text that has the same id",
    "Replaced a stored text that had the same id",
  ],
  updated: ["Stored already, and will get new labels or details", "Got new labels or details"],
  unchanged: ["Stored already, and will stay as they are", "Were stored already"],
  repeats: [
    "Repeat an earlier row, and will be stored once",
    "Repeated an earlier row, and were stored once",
  ],
  left_out: ["Will be left out", "Left out"],
};

/** Count the documents of an API's tally, each of them once. */
export const storedCount = (tally) => tally.new + tally.replaced + tally.updated + tally.unchanged;

/** List the outcomes that some row has. `counts` are by the names in OUTCOMES. */
export function outcomeList(counts, { done = false } = {}) {
  const line = ([outcome, words]) =>
    counts[outcome] > 0 && h("div", h("dt", words[Number(done)]), h("dd", number(counts[outcome])));
  return h("dl.tally", Object.entries(OUTCOMES).map(line));
}

/** List the first reasons for which `total` rows cannot be used. */
export function problemList(messages, total) {
  const shown = messages.slice(0, PROBLEMS_SHOWN);
  return h(
    "ul.bullets",
    shown.map((message) => h("li", { dir: "auto" }, message)),
    total > shown.length && h("li", `And ${count(total - shown.length, "more row")}.`),
  );
}
