// The form that asks for a key.

import { call } from "../api.js";
import { h } from "../dom.js";
import { field, form } from "../parts/controls.js";
import { notice } from "../parts/notices.js";
import { forget, remember } from "../session.js";

export function signIn(done, refusal) {
  const key = h("input", {
    type: "password",
    required: true,
    pattern: "[ -~]+",
    autofocus: true,
    autocomplete: "current-password",
  });
  async function enter() {
    remember(key.value.trim());
    try {
      await call("GET", "v1/key");
    } catch (error) {
      forget();
      throw error;
    }
    await done();
  }
  const hint = [
    "No key? Ask whoever runs classmark, or run ",
    h("code", "classmark console"),
    " for a link that signs in.",
  ];
  return h(
    "section.card.narrow",
    h("h1", "Sign in"),
    refusal && notice("warn", refusal),
    form(field("Key", key, hint), "Sign in", enter),
  );
}
