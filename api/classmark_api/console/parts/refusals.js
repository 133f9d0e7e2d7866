// Shows why a value was refused, beside the control that holds it.

import { h } from "../dom.js";

const shown = new WeakMap(); // for each refused control, its message
let messages = 0;

/** Make a form show the browser's own checks as it does the API's, and drop a message once its value changes. */
export function withRefusals(form) {
  function invalid(event) {
    event.preventDefault();
    const control = event.target;
    refuse(control, (control.validity.patternMismatch && control.title) || control.validationMessage);
    form.querySelector(":invalid:not(fieldset)").focus();
  }
  form.addEventListener("invalid", invalid, true);
  form.addEventListener("input", ({ target }) => clear(target.closest("[aria-invalid]")), true);
  return form;
}

/** Show an API's error beside the control that is named as its field. Return false if there is none. */
export function showRefusal(form, { field, message }) {
  const named = (name) => name && form.querySelector(`[name="${CSS.escape(name)}"]`);
  const control = named(field) ?? named(field?.split(/[.[]/)[0]);
  if (!control || control.closest("[hidden]")) return false;
  const label = (control.labels?.[0]?.querySelector("span") ?? control.querySelector("legend"))?.textContent;
  refuse(control, label ? message.replace(`\`${field}\``, () => `“${label}”`) : message);
  (control.elements?.[0] ?? control).focus();
  shown.get(control).scrollIntoView({ block: "center" });
  return true;
}

export const clearRefusals = (form) => form.querySelectorAll("[aria-invalid]").forEach(clear);

function refuse(control, text) {
  clear(control);
  const message = h("p.refusal", { id: `refusal-${++messages}`, role: "alert" }, text);
  shown.set(control, message);
  control.ariaInvalid = "true";
  control.setAttribute("aria-errormessage", message.id);
  control.closest("details")?.setAttribute("open", "");
  if (control.type === "fieldset") control.append(message);
  else (control.closest("label") ?? control.parentNode).after(message);
}

function clear(control) {
  shown.get(control)?.remove();
  control?.removeAttribute("aria-invalid");
  control?.removeAttribute("aria-errormessage");
}
