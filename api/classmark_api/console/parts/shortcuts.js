// Buttons that a single key presses.

import { h } from "../dom.js";
import { button } from "./controls.js";

/** Draw a button that shows its key, if it has one. */
export function shortcutButton(label, key, action) {
  const node = button([label, key && h("kbd", key.toUpperCase())], action);
  node.ariaKeyShortcuts = key;
  return node;
}

/** Press the button within `node` that has this key. Says whether there is one. */
export function pressShortcut(node, key) {
  const found = node.querySelector(`[aria-keyshortcuts="${CSS.escape(key.toLowerCase())}"]`);
  found?.click();
  return Boolean(found);
}
