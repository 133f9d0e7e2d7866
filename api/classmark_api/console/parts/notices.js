// Notices, badges, toasts, and the placeholders for empty and loading content.

import { fill, h } from "../dom.js";
import { percent } from "../format.js";

const TOAST_MILLISECONDS = 10_000;
const toastPlace = document.getElementById("toast");
let fading;

/** Draw a notice. `tone` is good, info, warn or bad. */
export const notice = (tone, ...content) =>
  h("div.notice", { class: tone, role: tone === "bad" && "alert" }, content);

export const badge = (text, tone = "") => h("span.badge", { class: tone, dir: "auto" }, text);

export const guessBadge = (name, score) => badge(`${name}? ${percent(score)}`, "guess");

export function empty(title, explanation, ...actions) {
  const heading = typeof title === "string" ? h("h2", title) : title;
  return h("div.empty", heading, h("p", explanation), h("div.row", actions));
}

export const loading = () =>
  h("div.skeleton", { role: "status", "aria-label": "Loading" }, h("i"), h("i"), h("i"));

export const working = (text) => h("p.working", { role: "status" }, text);

/** Return a placeholder that is filled with the promise's nodes, or with its error. */
export function eventually(promise) {
  const place = h("div.stack", loading());
  promise.catch((error) => notice("bad", error.message)).then((nodes) => fill(place, nodes));
  return place;
}

export function toast(text, action) {
  raiseToast();
  fill(toastPlace, h("span", text), action);
  clearTimeout(fading);
  fading = setTimeout(() => fill(toastPlace), TOAST_MILLISECONDS);
}

/** Say that the page has stopped updating, and why. With no cause, take that back. */
export function showOutage(cause) {
  const place = document.getElementById("outage");
  const text = cause ? `This page is out of date. ${cause}` : "";
  if (place.textContent !== text) fill(place, text && h("div.notice.warn", { role: "alert" }, text)); // a screen reader speaks each change
}

/** Move the toast into the topmost dialog, since nothing outside that can be pressed. */
export function raiseToast() {
  const top = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
  if (toastPlace.parentNode !== top) top.append(toastPlace);
}
