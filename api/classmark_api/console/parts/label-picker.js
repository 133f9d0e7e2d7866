// The control for choosing a document's labels: buttons for the likely ones, and a box for any other.

import { fill, h } from "../dom.js";
import { percent } from "../format.js";
import { asOneTypes, searchCategories } from "./category-search.js";
import { button } from "./controls.js";

const DIGITS = 9;
const SUGGESTED = 8;

/** Fetch the project's commonest categories, and whether a document may have several. */
export async function labelScheme({ api, project }) {
  const [{ categories }, { models }] = await Promise.all([
    api.get("categories", { limit: DIGITS + 1 }),
    api.get("models"),
  ]);
  const measuredAsSeveral = models.some(({ serving, metrics }) => serving && "micro_f1" in metrics);
  return {
    labels: categories.map(({ label }) => label).sort(),
    several: project.multi_label ?? measuredAsSeveral,
    search: (words) => searchCategories(api, words),
  };
}

/** Draw the picker. With `numbered`, each choice shows the digit that selects it through `press`. */
export function labelPicker(scheme, { scores = [], current = [], numbered = false }, save) {
  const several = scheme.several || current.length > 1;
  const likely = scores.filter(({ score }) => several && score >= 0.5).map(({ label }) => label);
  const chosen = new Set(current.length ? current : likely);
  const scoreOf = new Map(scores.map(({ label, score }) => [label, score]));
  // While all categories fit, each keeps its digit from one document to the next.
  const offered = new Set([
    ...(scheme.labels.length <= DIGITS ? scheme.labels : []),
    ...current,
    ...scoreOf.keys(),
  ]);
  const choices = h("div.choices");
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

  function toggle(label, node) {
    if (!chosen.delete(label)) chosen.add(label);
    node.ariaPressed = chosen.has(label);
  }

  function chooseTyped(event) {
    event.preventDefault();
    const label = typed.value.trim();
    return label ? choose(label) : press("Enter");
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
      const { found } = words ? await scheme.search(words) : { found: [] };
      return found
        .slice(0, SUGGESTED)
        .map(({ label }) => button(h("bdi", label), () => choose(label), "quiet"));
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
