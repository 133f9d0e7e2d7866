// The control for choosing a document's labels: buttons for the likely ones, and a box for any other.

import { fill, h } from "../dom.js";
import { percent } from "../format.js";
import { asOneTypes, closestLabels, fold } from "./category-search.js";
import { button } from "./controls.js";

const DIGITS = 9;

const commonest = async (api) =>
  (await api.get("categories", { limit: DIGITS + 1 })).categories.map(({ label }) => label).sort();

/** Fetch the project's commonest categories, and whether a document may have several. */
export async function labelScheme({ api, project }) {
  const [labels, { models }] = await Promise.all([commonest(api), api.get("models")]);
  const measuredAsSeveral = models.some(({ serving, metrics }) => serving && "micro_f1" in metrics);
  return {
    labels,
    several: project.multi_label ?? measuredAsSeveral,
    search: (words) => closestLabels(api, words),
  };
}

/** Take in the categories that have come or gone. The others stay in their order, for their digits' sake. */
export async function refreshScheme(api, scheme) {
  if (scheme.labels.length > DIGITS) return;
  const present = await commonest(api);
  scheme.labels = [...new Set([...scheme.labels.filter((label) => present.includes(label)), ...present])];
}

/**
 * Draw the picker, which offers the `current` labels, the `others` and those with `scores`.
 * With `numbered`, each choice shows the digit that selects it through `press`.
 */
export function labelPicker(scheme, { scores = [], current = [], others = [], numbered = false }, save) {
  const several = scheme.several || current.length > 1;
  const likely = scores.filter(({ score }) => several && score >= 0.5).map(({ label }) => label);
  const chosen = new Set(current.length ? current : likely);
  const scoreOf = new Map(scores.map(({ label, score }) => [label, score]));
  // While all categories fit, each keeps its digit from one document to the next.
  const offered = new Set([
    ...(scheme.labels.length <= DIGITS ? scheme.labels : []),
    ...current,
    ...others,
    ...scoreOf.keys(),
  ]);
  const choices = h("div.choices", { onkeydown: saveOnEnter });
  let matches = []; // of the last search
  const confirm = several && button(["Save", numbered && h("kbd", "Enter")], saveChosen, "primary");

  function choice(label, index) {
    const content = [
      numbered && index < DIGITS && h("kbd", index + 1),
      h("bdi", label),
      scoreOf.has(label) && h("span.muted", percent(scoreOf.get(label))),
    ];
    const node = button(content, () => (several ? toggle(label, node) : save([label])), "choice");
    node.ariaPressed = chosen.has(label);
    return node;
  }

  function saveChosen() {
    if (!chosen.size) throw new Error("Choose at least one category.");
    return save([...chosen]);
  }

  /** A click leaves the focus on its choice, which Enter would otherwise untick. */
  function saveOnEnter(event) {
    if (event.key === "Enter" && press("Enter")) event.preventDefault();
  }

  function toggle(label, node) {
    if (!chosen.delete(label)) chosen.add(label);
    node.ariaPressed = chosen.has(label);
  }

  function chooseTyped(event) {
    event.preventDefault();
    const wanted = fold(typed.value);
    const known = [...offered, ...scheme.labels, ...matches].find((label) => fold(label) === wanted);
    return wanted ? choose(known ?? typed.value.trim()) : press("Enter");
  }

  function choose(label) {
    typed.value = "";
    typed.focus();
    fill(suggestions);
    offered.add(label);
    chosen.delete(label);
    fill(choices, [...offered].map(choice)).children[[...offered].indexOf(label)].click();
  }

  /** Says whether the key meant something. */
  function press(key) {
    if (key === "/") typed.focus();
    else if (key === "Enter" && confirm) confirm.click();
    else if (/^[1-9]$/.test(key)) choices.children[key - 1]?.click();
    else return false;
    return true;
  }

  async function suggest(words) {
    try {
      matches = words ? await scheme.search(words) : [];
      return matches.map((label) => button(h("bdi", label), () => choose(label), "quiet"));
    } catch (error) {
      return h("p.hint", error.message);
    }
  }

  function moveFocus(event) {
    const stops = [typed, ...suggestions.querySelectorAll("button")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    stops[stops.indexOf(event.target) + step]?.focus();
  }

  const typed = h("input", {
    "aria-label": "Another category",
    placeholder: "Another category…",
    autocomplete: "off",
    dir: "auto",
    onkeydown: moveFocus,
  });
  const suggestions = h("div.suggestions", { role: "group", "aria-label": "Matches", onkeydown: moveFocus });
  asOneTypes(typed, suggest, (nodes) => fill(suggestions, nodes));
  const other = h("form.row.tight", { onsubmit: chooseTyped }, typed, h("button.button", "Use"));
  return {
    node: h("div.stack", fill(choices, [...offered].map(choice)), other, suggestions, h("div.row", confirm)),
    press,
  };
}
