// Inputs for settings. Each takes the current value, and gives a control and the way to read it.

import { h } from "../dom.js";
import { duration, lines } from "../format.js";
import { select } from "./controls.js";
import { DESCRIPTIONS_EXAMPLE, readDescriptions, writeDescriptions } from "./descriptions.js";

const input = (control, read) => ({ control, read: () => read(control.value, control) });

/** `choices` are pairs of any JSON value and its label. */
export const oneOf = (choices) => (value) =>
  input(
    select(
      choices.map(([choice, label]) => [JSON.stringify(choice), label]),
      JSON.stringify(value),
    ),
    JSON.parse,
  );

/** The current value is always on offer, also when it is none of the usual ones. */
export const period = (usual) => (value) =>
  oneOf([...new Set([...usual, value])].map((seconds) => [seconds, seconds ? duration(seconds) : "Never"]))(
    value,
  );

export const yesOrNo = (checked) => input(h("input", { type: "checkbox", checked }), (_, box) => box.checked);

export const whole = (limits) => (value) =>
  input(h("input", { type: "number", value, ...limits }), (text) => (text ? Number(text) : null));

export const share = (value) =>
  input(
    h("input", { type: "number", min: 1, max: 100, step: "any", value: value && +(100 * value).toFixed(4) }),
    (text) => (text ? text / 100 : null),
  );

export const webAddress = (value) => input(h("input", { type: "url", value }), (text) => text || null);

export const webAddresses = (values) =>
  input(h("textarea", { rows: 4, spellcheck: "false" }, values.join("\n")), lines);

export const descriptions = (value) =>
  input(
    h("textarea", { rows: 5, placeholder: DESCRIPTIONS_EXAMPLE }, writeDescriptions(value)),
    readDescriptions,
  );
