// The Stories page: what is new and growing today, by section, with renaming and merging.

import { poll } from "../api.js";
import { fill, h } from "../dom.js";
import { ago, count, number, secondsSince } from "../format.js";
import { measured } from "../parts/charts.js";
import { button, field, link, select } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { card, pageHead, table, unseen } from "../parts/layout.js";
import { badge, empty } from "../parts/notices.js";
import { firstOf } from "../parts/paging.js";
import { askForName } from "../parts/renaming.js";

const SHOWN = 15;
const REFRESH_MILLISECONDS = 3000;
const DAY = 86400;

export async function stories(context) {
  const { api, address, may, signal } = context;
  const place = h("div.stack");
  let shown;

  async function refresh() {
    const running = (await api.get("clusters")).clusters;
    if (JSON.stringify(running) === shown) return;
    shown = JSON.stringify(running);
    const columns = storyColumns(context, running, refresh);
    const section = ([title, some]) =>
      card(
        { title, explanation: count(some.length, "story", "stories") },
        firstOf(some, SHOWN, (first) => table(title, columns, first)),
      );
    const feeds = may("admin") && link("Follow a feed", address("settings"));
    const add = link("Add articles", address("add"), "primary");
    fill(
      place,
      running.length
        ? bySection(running).map(section)
        : empty("No stories yet", "They form here as articles arrive.", add, feeds),
    );
  }

  await refresh();
  poll(signal, REFRESH_MILLISECONDS, () => (place.matches(":focus-within") ? null : refresh()));
  return [pageHead("Stories", "Articles about the same event, fastest growing first."), place];
}

/** Group the stories of the last 24 hours by section, and put the others after them. */
function bySection(running) {
  const isToday = ({ last }) => secondsSince(last) < DAY;
  const today = Map.groupBy(running.filter(isToday), ({ section }) => (section ? `Today: ${section}` : "Today"));
  const earlier = running.filter((story) => !isToday(story));
  return [...today, ...(earlier.length ? [["Earlier", earlier]] : [])];
}

function storyColumns({ api, address }, running, refresh) {
  const title = ({ id, name, first, terms }) => [
    h("a", { href: address("documents", { cluster: id }), dir: "auto" }, name || `Story ${id}`),
    secondsSince(first) < DAY && [" ", badge("New", "info")],
    h("p.hint", { dir: "auto" }, terms.join(", ")),
  ];
  async function rename({ id }, name) {
    await api.put(`clusters/${id}`, { name });
    await refresh();
  }
  async function merge(ids) {
    await api.post("merges", { ids });
    await refresh();
  }
  const actions = (story) =>
    h(
      "div.row",
      button("Rename…", () => askForName(story.name, { names: [] }, (name) => rename(story, name)), "quiet"),
      story.named && button("Reset name", () => rename(story, null), "quiet"),
      running.length > 1 && button("Merge…", () => askToMerge(story, running, merge), "quiet"),
    );
  return [
    ["Story", title],
    ["Last hour", ({ recent }) => measured(recent / (running[0].recent || 1), `+${number(recent)}`)],
    ["24 hours", ({ today }) => `+${number(today)}`],
    ["Articles", ({ size }) => number(size)],
    ["Began", ({ first }) => ago(first)],
    [unseen("Actions"), actions],
  ];
}

/** Ask which other story to merge this one with. Those that share the most terms come first. */
function askToMerge(story, running, merge) {
  const shared = ({ terms }) => terms.filter((term) => story.terms.includes(term)).length;
  const others = running.filter(({ id }) => id !== story.id).sort((a, b) => shared(b) - shared(a));
  const choice = select(others.map(({ id, name, size }) => [id, `${name} (${count(size, "article")})`]));
  const hint = "The two become one story, under the older one's id. This cannot be undone.";
  ask(`Merge ${story.name}`, field("With the story", choice, hint), "Merge", () =>
    merge([story.id, Number(choice.value)]),
  );
}
