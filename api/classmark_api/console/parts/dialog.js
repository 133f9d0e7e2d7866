// Modal dialogs.

import { h } from "../dom.js";
import { button, form } from "./controls.js";
import { raiseToast } from "./notices.js";

/** Show a dialog, and resolve when it closes. `draw` is given the function that closes it. */
export async function openDialog(title, draw, look = "", closedby = "any") {
  const close = () => dialog.close();
  const head = h("div.head", h("h2", { dir: "auto" }, title), button("Close", close, "quiet"));
  const dialog = h(
    "dialog",
    { class: look, "aria-label": title, closedby },
    h("div.stack", head, draw(close)),
  );
  document.body.append(dialog);
  dialog.showModal();
  dialog.querySelector("input[required]")?.select();
  await new Promise((resolve) => dialog.addEventListener("close", resolve));
  raiseToast();
  dialog.remove();
}

/** Ask for confirmation in a dialog, then run `action`. The dialog stays open to show a failure. */
export function ask(title, fields, verb, action, look = "primary") {
  const confirm = (close) => async () => {
    await action();
    close();
  };
  openDialog(title, (close) => form(fields, verb, confirm(close), { look }));
}
