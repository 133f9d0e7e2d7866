// The control for choosing a document's labels: buttons for the likely ones, and a box for any other.

import { fill, h } from "../dom.js";
import { percent } from "../format.js";
import { button } from "./controls.js";

const DIGITS = 9;

/** Fetch the project's categories, and whether a document may have several. */
export async function labelScheme({ api, project }) {
  const [{ categories }, { models }] = await Promise.all([api.get("categories"), api.get("models")]);
  const known = new Set([...categories.map(({ label }) => label), ...Object.keys(project.categories ?? {})]);
  const measuredAsSeveral = models.some(({ serving, metrics }) => serving && "micro_f1" in metrics);
  return { labels: [...known].sort(), several: project.multi_label ?? measuredAsSeveral };
}

let lists = 0;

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
    typed.value = "";
    if (!label) return press("Enter");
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

  const id = `labels-${++lists}`;
  const typed = h("input", {
    list: id,
    maxlength: 200,
    "aria-label": "Another category",
    placeholder: "Another category…",
  });
  const known = h(
    "datalist",
    { id },
    scheme.labels.map((value) => h("option", { value })),
  );
  const other = h("form.row.tight", { onsubmit: chooseTyped }, typed, known, h("button.button", "Use"));
  return {
    node: h("div.stack", fill(choices, [...offered].map(choice)), other, h("div.row", confirm)),
    press,
  };
}
