// The Stories page: what is new and growing today, by section, with renaming and merging.

import { poll } from "../api.js";
import { h, refill } from "../dom.js";
import { ago, count, duration, number, secondsSince } from "../format.js";
import { measured } from "../parts/charts.js";
import { button, field, link, select } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { card, pageHead, table, unseen } from "../parts/layout.js";
import { badge, empty, notice } from "../parts/notices.js";
import { firstOf } from "../parts/paging.js";
import { askForName } from "../parts/renaming.js";
import { isUntrained, untrained } from "../parts/untrained.js";

const LISTED = 500;
const SHOWN = 15;
const REFRESH_MILLISECONDS = 3000;
const DAY = 86400;

export async function stories(context) {
  const { api, signal } = context;
  const place = h("div.stack");
  let [limit, shown] = [LISTED, null];

  async function refresh() {
    const [{ clusters: running, total }, project] = await Promise.all([
      api.get("clusters", { limit }),
      api.get(""),
    ]);
    const hindrances = hindrancesOf(project);
    const state = JSON.stringify([running, total, hindrances, Math.floor(Date.now() / 60_000)]); // times age too
    if (state === shown) return;
    shown = state;
    const columns = storyColumns(context, running, refresh);
    const section = ([title, some]) =>
      card(
        { title, explanation: count(some.length, "story", "stories") },
        firstOf(some, SHOWN, (first) => table(title, columns, first), title),
      );
    function listMore() {
      limit += LISTED;
      return refresh();
    }
    const cut = `These are the ${number(running.length)} fastest growing of ${number(total)} running stories.`;
    refill(
      place,
      hindrances.map((words) => notice("warn", words)),
      total > running.length && notice("info", h("span", cut), h("div.row", button("List more", listMore))),
      total ? bySection(running).map(section) : noStories({ ...context, project }),
    );
  }

  await refresh();
  poll(signal, REFRESH_MILLISECONDS, refresh);
  return [pageHead("Stories", "Articles about the same event, fastest growing first."), place];
}

/** List what keeps articles from arriving, or from being shown. */
function hindrancesOf({ feed_states: feeds, collect }) {
  const failing = feeds.filter(({ error }) => error);
  return [
    failing.length > 0 && failingFeeds(failing, feeds),
    !collect &&
      "This project does not keep sorted documents, so a story's growth is not counted and its articles cannot " +
        "be read here. An admin can change that in Settings.",
  ].filter(Boolean);
}

function failingFeeds(failing, all) {
  const [{ url, error }] = failing;
  if (failing.length === 1) return `The feed ${url} is failing. ${error}`;
  const which =
    failing.length === all.length ? "Every feed is" : `${failing.length} of ${all.length} feeds are`;
  return `${which} failing, such as ${url}. ${error}`;
}

function noStories(context) {
  const { project, address, may } = context;
  if (isUntrained(project)) return untrained(context);
  const feeds = project.feed_states;
  const explanation =
    feeds.length > 0 && feeds.every(({ error }) => error)
      ? "None can form until a feed works, or you add articles."
      : `They form as articles arrive, and end after a silence of ${duration(project.story_window)}.`;
  return empty(
    "No running stories",
    explanation,
    link("Add articles", address("add"), "primary"),
    may("admin") && link(feeds.length ? "Change the feeds" : "Follow a feed", address("settings")),
  );
}

/** Group the stories of the last 24 hours by section, and put the others after them. */
function bySection(running) {
  const isToday = ({ last }) => secondsSince(last) < DAY;
  const today = Map.groupBy(running.filter(isToday), ({ section }) =>
    section ? `Today: ${section}` : "Today",
  );
  const earlier = running.filter((story) => !isToday(story));
  return [...today, ...(earlier.length ? [["Earlier", earlier]] : [])];
}

function storyColumns({ api, address }, running, refresh) {
  const title = ({ id, name, first, terms }) => [
    h(
      "a",
      { "data-key": id, href: address("documents", { cluster: id }), dir: "auto" },
      name || `Story ${id}`,
    ),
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
      "div.row.actions",
      { "data-key": `actions-${story.id}` },
      button("Rename…", () => askForName(story.name, { names: [] }, (name) => rename(story, name)), "quiet"),
      story.named && button("Reset name", () => rename(story, null), "quiet"),
      running.length > 1 && button("Merge…", () => askToMerge(story, running, merge), "quiet"),
    );
  return [
    ["Story", title],
    ["Last hour", ({ recent }) => measured(recent / (running[0].recent || 1), `+${number(recent)}`)],
    ["24 hours", ({ today }) => `+${number(today)}`],
    ["Articles", ({ size }) => number(size)],
    ["Began", ({ first }) => h("span.when", ago(first))],
    [unseen("Actions"), actions],
  ];
}

/** Ask which other story to merge this one with. Those that share the most terms come first. */
function askToMerge(story, running, merge) {
  const shared = ({ terms }) => terms.filter((term) => story.terms.includes(term)).length;
  const others = running.filter(({ id }) => id !== story.id).sort((a, b) => shared(b) - shared(a));
  const named = others.map(({ id, name, size }) => [id, `${name} (${count(size, "article")})`]);
  const choice = select([["", "Choose one"], ...named], "", { required: true });
  const hint = "The two become one story, under the older one's id. This cannot be undone.";
  ask(
    `Merge ${story.name}`,
    field("With the story", choice, hint),
    "Merge",
    () => merge([story.id, Number(choice.value)]),
    "danger",
  );
}
