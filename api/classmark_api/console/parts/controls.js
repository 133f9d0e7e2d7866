// Buttons, links, fields and forms.

import { fill, h } from "../dom.js";
import { notice, toast } from "./notices.js";
import { clearRefusals, showRefusal, withRefusals } from "./refusals.js";

/** Make a control look busy and ignore presses during its action. `disabled` would lose the focus. */
async function whileBusy(control, action, report) {
  if (control.ariaDisabled) return;
  control.ariaDisabled = "true";
  try {
    await action();
  } catch (error) {
    report(error);
  } finally {
    control.ariaDisabled = null;
  }
}

export function button(label, action, look = "") {
  const onclick = (event) => whileBusy(event.currentTarget, action, (error) => toast(error.message));
  return h("button.button", { type: "button", class: look, onclick }, label);
}

export const link = (label, href, look = "") => h("a.button", { href, class: look }, label);

/** Draw a row of tabs. `choices` are pairs of label and address. */
export function tabs(name, choices, current, look = "tabs") {
  const tab = ([label, href]) => h("a", { href, "aria-current": href === current && "page" }, label);
  return h("nav", { class: look, "aria-label": name }, choices.map(tab));
}

let hints = 0;

/** Label a control. If its `name` is that of the request's field, a form shows the API's refusal beside it. */
export function field(label, control, hint) {
  const id = `hint-${++hints}`;
  if (hint) control.setAttribute("aria-describedby", id);
  const remark = hint && h("p.hint", { id }, hint);
  if (control.type === "fieldset") return fill(control, h("legend", label), [...control.children], remark);
  const parts = control.type === "checkbox" ? [control, h("span", label)] : [h("span", label), control];
  return h("div.field", h("label", parts), remark);
}

/** Draw a drop-down list. `choices` are pairs of value and label. */
export function select(choices, chosen, attributes = {}) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", attributes, choices.map(option));
}

/** The API's messages put commands and names between backticks. */
const withCode = (message) =>
  h(
    "span",
    message.split(/`([^`]+)`/).map((piece, at) => (at % 2 ? h("code", piece) : piece)),
  );

/** Draw a form that runs `action` when it is sent. A failure is shown beside its field, or above the button. */
export function form(fields, verb, action, { look = "primary", beside } = {}) {
  const [failure, submit] = [h("div"), h("button.button", { class: look }, verb)];
  function onsubmit(event) {
    event.preventDefault();
    fill(failure);
    clearRefusals(node);
    whileBusy(
      submit,
      action,
      (error) => showRefusal(node, error) || fill(failure, notice("bad", withCode(error.message))),
    );
  }
  const node = h(
    "form.stack",
    { onsubmit, oninput: () => fill(failure) },
    fields,
    failure,
    h("div.row", submit, beside),
  );
  return withRefusals(node);
}

/** A `keydown` listener with which Enter applies what was typed in a box, and does not send its form. */
export function enterApplies(event) {
  if (event.key !== "Enter" || !event.target.matches("input:not([type=file])")) return;
  event.preventDefault();
  event.target.blur(); // which fires `change`
  event.target.focus();
}

export function projectNameField() {
  const input = h("input.short", {
    name: "project",
    required: true,
    maxlength: 63,
    pattern: "[a-z0-9][a-z0-9_\\-]*",
    title: "Use a-z, 0-9, - and _, and start with a letter or digit.",
    autocomplete: "off",
    autocapitalize: "none",
  });
  return [field("Project name", input, "Small letters, digits and dashes, such as support-tickets."), input];
}
