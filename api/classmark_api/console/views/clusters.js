// The Clusters page: shows themes first; names, merges and regroups clusters, and turns them into categories.

import { go, projectAddress } from "../address.js";
import { h } from "../dom.js";
import { count, percent, sum } from "../format.js";
import { button, field, link, projectNameField, tabs } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { openDocuments } from "../parts/document-list.js";
import { excerpts, headline } from "../parts/excerpts.js";
import { card, pageHead } from "../parts/layout.js";
import { badge, eventually, notice } from "../parts/notices.js";
import { firstOf } from "../parts/paging.js";
import { askForName } from "../parts/renaming.js";
import { train } from "../parts/labelling.js";
import { isUntrained, untrained } from "../parts/untrained.js";

const TERMS_SHOWN = 8;
const TYPICAL_SHOWN = 3;
const CLUSTERS_SHOWN = 5;

export async function clusters(context) {
  const { api, project, may, key, query, address } = context;
  if (isUntrained(project)) return [pageHead("Clusters"), untrained(context)];
  const { clusters: found, themes, groupings, changes, advice } = await api.get("clusters");
  const total = sum(found.map(({ size }) => size));
  const groups = [...Map.groupBy(found, ({ id, name, named }) => (named ? name : id)).values()]
    .map((parts) => merged(parts, changes))
    .sort((a, b) => b.size - a.size);

  async function tiles(some) {
    const typical = await excerpts(
      api,
      some.flatMap((group) => group.typical.slice(0, TYPICAL_SHOWN)),
    );
    return h(
      "div.tiles",
      some.map((group) => tile(context, group, { total, groups, typical })),
    );
  }
  const broad = themes.map((theme) => withGroups(theme, groups)).filter(({ size }) => size);
  const hasThemes = broad.length > 1 && themes.length < found.length;
  const opened = broad.find(({ id }) => String(id) === query.theme);
  const [ofThemes, ofAll] = [address("clusters"), address("clusters", { all: true })];
  const levels = [
    ["Themes", ofThemes],
    ["All clusters", ofAll],
  ];
  const actions = may("admin") && [
    groupings.coarser && regroupButton(context, "Fewer", groupings.coarser),
    groupings.finer && regroupButton(context, "More", groupings.finer),
    !key.project && button("Turn into categories…", () => askToConvert(api, groups), "primary"),
  ];
  return [
    pageHead(
      "Clusters",
      `${count(total, "document")} in ${count(groups.length, "cluster")}. Give two the same name to merge them.`,
      actions,
    ),
    advice && notice("info", advice),
    hasThemes &&
      h("div.row", tabs("Level", levels, query.all ? ofAll : !opened && ofThemes, "segments")),
    opened && h("h2", { dir: "auto" }, `Theme: ${opened.name}`),
    hasThemes && !opened && !query.all
      ? h(
          "div.tiles",
          broad.sort((a, b) => b.size - a.size).map((theme) => themeTile(context, theme, total)),
        )
      : firstOf(opened?.groups ?? groups, 24, (some) => eventually(tiles(some)), "clusters"),
  ];
}

/** Give a theme its clusters. Merged ones are shown once, in the theme of their largest part. */
function withGroups(theme, all) {
  const groups = all.filter((group) => group.theme?.id === theme.id);
  return { ...theme, groups, size: sum(groups.map(({ size }) => size)) };
}

function themeTile({ address }, { id, name, terms, size, groups }, total) {
  return card(
    { title: name, explanation: `${count(size, "document")} · ${percent(size / total)}` },
    h(
      "div.row",
      terms.slice(0, TERMS_SHOWN).map((term) => badge(term)),
    ),
    h(
      "ul.examples",
      groups.slice(0, CLUSTERS_SHOWN).map((group) => h("li", { dir: "auto" }, group.name)),
    ),
    h(
      "div.row.footer",
      link(`Open ${count(groups.length, "cluster")}`, address("clusters", { theme: id }), "quiet"),
    ),
  );
}

/** Join the clusters that were given the same name, to show them as one. */
function merged(parts, changes) {
  return {
    ...parts.reduce((largest, part) => (part.size > largest.size ? part : largest)),
    ids: parts.map(({ id }) => id),
    size: sum(parts.map(({ size }) => size)),
    terms: byTurns(parts.map(({ terms }) => terms)),
    typical: byTurns(parts.map(({ typical }) => typical)),
    isNew: parts.every(({ id }) => changes.appeared.includes(id)),
  };
}

function byTurns(lists) {
  const ranked = lists.flatMap((list) => [...list.entries()]).sort(([a], [b]) => a - b);
  return [...new Set(ranked.map(([, item]) => item))];
}

function tile(context, group, { total, groups, typical }) {
  const { name, ids, size, terms, named } = group;
  async function rename(given) {
    const namesake = groups.find((other) => other.name === given);
    for (const id of [...ids, ...(namesake?.ids ?? [])])
      await context.api.put(`clusters/${id}`, { name: given });
    await context.reload();
  }
  const merging = {
    names: groups.map((other) => other.name),
    hint: "Give it the name of another cluster to merge the two.",
    namesake: (given) => groups.find((other) => other !== group && other.name === given)?.name,
  };
  const examples = group.typical.slice(0, TYPICAL_SHOWN).filter((id) => typical.has(id));
  const parts = ids.length > 1 ? ` · ${ids.length} merged` : "";
  return card(
    {
      title: name,
      explanation: `${count(size, "document")} · ${percent(size / total)}${parts}`,
      action: group.isNew && context.project.model > 1 && badge("New", "info"),
    },
    h(
      "div.row",
      terms.slice(0, TERMS_SHOWN).map((term) => badge(term)),
    ),
    h(
      "ul.examples",
      examples.map((id) => h("li", { dir: "auto" }, headline(typical.get(id)))),
    ),
    h(
      "div.row.footer",
      button("Rename…", () => askForName(name, merging, rename), "quiet"),
      named && button(ids.length > 1 ? "Separate" : "Reset name", () => rename(null), "quiet"),
      button(
        "Read some",
        () => openDocuments(context, name, "Its most typical documents.", group.typical),
        "quiet",
      ),
    ),
  );
}

function regroupButton(context, direction, wanted) {
  async function regroup() {
    await context.api.patch("", { clusters: wanted });
    await train(context);
  }
  const effect = h("p", "The documents are grouped anew. A cluster that stays much the same keeps its name.");
  return button(`${direction} (${wanted})`, () =>
    ask(`Make ${wanted} clusters?`, effect, "Regroup", regroup),
  );
}

function askToConvert(api, groups) {
  const [nameField, name] = projectNameField();
  const anyNamed = groups.filter(({ named }) => named).length > 1;
  const ticks = groups.map((group) => h("input", { type: "checkbox", checked: group.named || !anyNamed }));
  async function convert() {
    const categories = Object.fromEntries(
      groups.filter((_, at) => ticks[at].checked).map((group) => [group.name, group.ids]),
    );
    const { project, training } = await api.post("conversions", { project: name.value, categories });
    go(projectAddress(project, "training", { id: training.id }));
  }
  const fields = [
    h("p", "A new project learns these clusters as fixed categories, which you can then review and correct."),
    h(
      "fieldset.ticks",
      h("legend", "Categories"),
      groups.map((group, at) => field(group.name, ticks[at])),
    ),
    nameField,
  ];
  ask("Turn into categories", fields, "Create project", convert);
}
