// What the console says about its own state: empty, loading, failed, done.

import { fill, h } from "../dom.js";

const TOAST_MILLISECONDS = 10_000;
let fading;

/** `tone` is good, info, warn or bad. */
export const notice = (tone, ...content) =>
  h("div.notice", { class: tone, role: tone === "bad" && "alert" }, content);

export const badge = (text, tone = "") => h("span.badge", { class: tone, dir: "auto" }, text);

export function empty(title, explanation, ...actions) {
  const heading = typeof title === "string" ? h("h2", title) : title;
  return h("div.empty", heading, h("p", explanation), h("div.row", actions));
}

export const loading = () =>
  h("div.skeleton", { role: "status", "aria-label": "Loading" }, h("i"), h("i"), h("i"));

export const working = (text) => h("p.working", { role: "status" }, text);

/** A place that shows `promise`'s nodes when they come, or why they did not. */
export function eventually(promise) {
  const place = h("div.stack", loading());
  promise.catch((error) => notice("bad", error.message)).then((nodes) => fill(place, nodes));
  return place;
}

export function toast(text, action) {
  const place = fill(document.getElementById("toast"), h("span", text), action);
  clearTimeout(fading);
  fading = setTimeout(() => fill(place), TOAST_MILLISECONDS);
}
