// The card that lists, creates and revokes a project's keys.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { button, field, select } from "./controls.js";
import { ask, openDialog } from "./dialog.js";
import { card, table, unseen } from "./layout.js";

const SCOPES = { submit: "Sort documents", teach: "Sort, label and train", admin: "Everything" };

export async function keysCard({ name, reload }) {
  const keys = (await call("GET", "v1/keys")).keys.filter(({ project }) => project === name);

  function askForKey() {
    const [holder, scope] = [
      h("input", { name: "name", required: true, maxlength: 200 }),
      select(Object.entries(SCOPES), "teach"),
    ];
    ask(
      "New key",
      [field("Who or what is it for?", holder), field("It may", scope)],
      "Make key",
      async () => {
        const { secret } = await call("POST", "v1/keys", {
          body: { project: name, name: holder.value, scope: scope.value },
        });
        showSecret("The new key", "Copy it now: it is not shown again.", secret);
        await reload();
      },
    );
  }

  function askToRevoke(key) {
    const revoke = () => call("DELETE", `v1/keys/${key.id}`).then(reload);
    ask(`Revoke ${key.name || key.id}?`, h("p", "It stops working at once."), "Revoke", revoke, "danger");
  }

  const columns = [
    ["For", (key) => key.name || key.id],
    ["May", ({ scope }) => SCOPES[scope] ?? "Read results from Redis"],
    [unseen("Actions"), (key) => button("Revoke…", () => askToRevoke(key), "quiet")],
  ];
  const explanation = "A key opens this project, and no other, to a colleague or a program.";
  return card(
    { title: "Keys", explanation, action: button("New key…", askForKey) },
    keys.length > 0 && table("Keys", columns, keys),
  );
}

export function showSecret(title, explanation, secret) {
  const [text, outcome] = [h("code.secret", secret), h("span.muted", { role: "status" })];
  function copy() {
    getSelection().selectAllChildren(text);
    // Unlike navigator.clipboard, this also works on a service that is reached over plain HTTP.
    fill(outcome, document.execCommand("copy") ? "Copied." : "It is selected. Copy it with your keyboard.");
  }
  const content = [h("p", explanation), text, h("div.row", button("Copy", copy, "primary"), outcome)];
  openDialog(title, () => content, "", "none"); // only its own button closes it
}
