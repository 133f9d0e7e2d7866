// Inputs for settings. Each takes the current value, and returns a control and a function that reads it.

import { h } from "../dom.js";
import { duration, lines } from "../format.js";
import { field, select } from "./controls.js";
import { DESCRIPTIONS_EXAMPLE, readDescriptions, writeDescriptions } from "./descriptions.js";

const input = (control, read) => ({ control, read: () => read(control.value, control) });

/** A drop-down list. `choices` are pairs of any JSON value and its label. */
export const oneOf = (choices) => (value) =>
  input(
    select(
      choices.map(([choice, label]) => [JSON.stringify(choice), label]),
      JSON.stringify(value),
    ),
    JSON.parse,
  );

/** A drop-down list of durations: the usual ones, and the current value. */
export const period = (usual) => (value) =>
  oneOf([...new Set([...usual, value])].map((seconds) => [seconds, seconds ? duration(seconds) : "Never"]))(
    value,
  );

export const yesOrNo = (checked) => input(h("input", { type: "checkbox", checked }), (_, box) => box.checked);

export const numeric = (limits) => (value) =>
  input(h("input", { type: "number", value, ...limits }), (text) => (text ? Number(text) : null));

export const share = (value) =>
  input(
    h("input", { type: "number", min: 1, max: 100, step: "any", value: value && +(100 * value).toFixed(4) }),
    (text) => (text ? text / 100 : null),
  );

export const line = (attributes) => (value) =>
  input(h("input", { value, ...attributes }), (text) => text || null);

/** A box that suggests `choices`, which are pairs of value and label. Left empty, it gives the first. */
export const suggesting = (id, choices) => (value) => {
  const options = choices.map(([choice, label]) => h("option", { value: choice }, label));
  const [[usual]] = choices;
  const box = h("input", { list: id, value: value === usual ? "" : value, placeholder: usual });
  box.append(h("datalist", { id }, options));
  return input(box, (text) => text.trim() || usual);
};

export const oneALine = (values = []) =>
  input(h("textarea", { rows: 4, spellcheck: "false" }, values.join("\n")), lines);

export const descriptions = (value) =>
  input(
    h("textarea", { rows: 5, placeholder: DESCRIPTIONS_EXAMPLE }, writeDescriptions(value)),
    readDescriptions,
  );

const offered = ({ name, extra, installed }) => (installed ? name : `${name} (needs the ${extra} extra)`);

/** A drop-down list of the catalogue's `entries`. Its first choice, labelled `usual`, is null. */
export const oneNamed = (usual, entries) =>
  oneOf([[null, usual], ...entries.map((entry) => [entry.name, `${offered(entry)}: ${entry.summary}`])]);

/** A choice of any number of the catalogue's entries, laid out in `rows`. */
export const someNamed = (rows) => (value) => {
  const chosen = [value].flat();
  function tick(entry) {
    const box = h("input", { type: "checkbox", value: entry.name, checked: chosen.includes(entry.name) });
    return Object.assign(field(offered(entry), box), { title: entry.summary });
  }
  const row = ([heading, entries]) => h("div.row", heading && h("span.hint", heading), entries.map(tick));
  return input(h("fieldset", rows.map(row)), (_, boxes) => {
    const names = [...boxes.querySelectorAll(":checked")].map((box) => box.value);
    return names.length ? names : null;
  });
};

export const features = ({ views, weightings, options }) =>
  someNamed([
    ["Any of", views],
    ["One of", weightings],
    ["Also", options],
  ]);
