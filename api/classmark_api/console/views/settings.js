// A project's settings, its keys, and its deletion.

import { go } from "../address.js";
import { call } from "../api.js";
import { fill, h, refill } from "../dom.js";
import { button, field, form } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { keysCard, showSecret } from "../parts/keys.js";
import { card, pageHead } from "../parts/layout.js";
import { llmCard } from "../parts/llm.js";
import { toast } from "../parts/notices.js";
import { sections } from "../parts/setting-sections.js";

export async function settings(context) {
  const parts = await Promise.all([settingsForm, llmCard, keysCard].map((draw) => separately(context, draw)));
  return [pageHead("Settings"), parts, deletion(context)];
}

/** Draw a part whose `reload` draws only that part again, so that what is typed in the others stays. */
async function separately(context, draw) {
  const place = h("div.stack");
  const show = async () => draw({ ...context, reload });
  async function reload() {
    await context.reread();
    refill(place, await show());
  }
  const first = await show();
  return first && fill(place, first);
}

async function settingsForm({ api, project, reload }) {
  const changes = new Map(); // only what was touched is sent, so a colleague's change is not undone

  function setting({ name, label, hint, input }) {
    const { control, read } = input(project[name]);
    control.name = name;
    control.addEventListener("input", () => changes.set(name, read()));
    return field(label, control, hint);
  }
  async function save() {
    await api.patch("", Object.fromEntries(changes));
    await reload();
    toast("Settings saved.");
  }
  const applies = ({ needs }) => !needs || project.capabilities[needs];
  const cards = Object.entries(sections(project.kind, await call("GET", "v1/methods"))).map(
    ([title, all]) =>
      all.some(applies) && card({ title }, h("div.columns", all.filter(applies).map(setting))),
  );
  const reveal = async () =>
    showSecret("Webhook secret", "Calls are signed with it.", (await api.get("webhook")).secret);
  const beside = project.webhook && button("Show the webhook's secret", reveal, "quiet");
  return h("div.long-form", form(cards, "Save settings", save, { beside }));
}

function deletion({ api, name }) {
  const explanation = "Its documents, labels, models, results and keys are erased for good.";
  function askToDelete() {
    const typed = h("input", { required: true, autocomplete: "off" });
    async function erase() {
      if (typed.value.trim() !== name) throw new Error("That is not the project's name.");
      await api.remove("");
      go("#/");
    }
    ask(
      `Delete ${name}?`,
      [h("p", explanation), field("Type its name to confirm", typed)],
      "Delete project",
      erase,
      "danger",
    );
  }
  return card({ title: "Delete this project", explanation, action: button("Delete…", askToDelete) });
}
