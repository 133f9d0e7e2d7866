// The input for the `rules` setting: an ordered list of rules, each with its conditions and its category.

/* oxlint-disable unicorn/no-thenable -- `then` is the API's name for a rule's category, and is no function. */

import { h } from "../dom.js";
import { button, select } from "./controls.js";

const METADATA = "metadata.";
const KINDS = [
  ["domain", "the site is"],
  ["phrase", "the text has"],
  [METADATA, "the metadata"],
];
const EXAMPLES = { domain: "example.org", phrase: "a phrase", [METADATA]: "value" };

export function rulesInput(rules) {
  const readers = new WeakMap(); // for the node of each rule and condition
  const readAll = (list) => [...list.children].map((node) => readers.get(node)());
  const list = h("ol.rules");

  /** Return a button that changes the lists, which the settings form must hear of as it does of typing. */
  function editing(label, change) {
    const action = () => {
      const focused = change() ?? add;
      focused.focus();
      control.dispatchEvent(new Event("input"));
    };
    return button(label, action, "quiet");
  }
  const append = (parent, node) => parent.appendChild(node).querySelector("select");

  function condition([name, value]) {
    const isMetadata = name.startsWith(METADATA);
    const kind = select(KINDS, isMetadata ? METADATA : name, { "aria-label": "Condition", onchange: adapt });
    const key = h("input", { "aria-label": "Metadata key", placeholder: "key" });
    const wanted = h("input", { "aria-label": "Value", required: true, dir: "auto" });
    key.value = isMetadata ? name.slice(METADATA.length) : "";
    wanted.value = value;
    function adapt() {
      key.required = kind.value === METADATA;
      key.hidden = !key.required;
      wanted.placeholder = EXAMPLES[kind.value];
    }
    adapt();
    const drop = editing("Drop", () => node.remove());
    const node = h("div.condition", kind, key, wanted, drop);
    readers.set(node, () => [
      kind.value + (kind.value === METADATA ? key.value.trim() : ""),
      // A number or a flag that was not touched keeps its type.
      kind.value === METADATA && wanted.value === String(value) ? value : wanted.value.trim(),
    ]);
    return node;
  }

  function rule({ if: given, then }) {
    const conditions = h("div.conditions", Object.entries(given).map(condition));
    const category = h("input", {
      "aria-label": "Then the category",
      required: true,
      value: then,
      dir: "auto",
    });
    const earlier = editing("Move up", () => {
      node.previousElementSibling?.before(node);
      return category;
    });
    const node = h(
      "li",
      conditions,
      h("div.outcome", category),
      h(
        "div.row",
        editing("Add a condition", () => append(conditions, condition(["phrase", ""]))),
        Object.assign(earlier, { className: `${earlier.className} earlier` }),
        editing("Remove the rule", () => node.remove()),
      ),
    );
    readers.set(node, () => {
      const pairs = readAll(conditions);
      const conditionsByName = Object.fromEntries(pairs);
      const repeats = Object.keys(conditionsByName).length < pairs.length;
      category.setCustomValidity(repeats ? "This rule has one kind of condition twice. Make two rules." : "");
      return { if: conditionsByName, then: category.value.trim() };
    });
    return node;
  }

  list.append(...rules.map(rule));
  const add = editing("Add a rule", () => append(list, rule({ if: { domain: "" }, then: "" })));
  const control = h("fieldset", list, add);
  return { control, read: () => readAll(list) };
}
