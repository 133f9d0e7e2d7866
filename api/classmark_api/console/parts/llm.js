// The LLM that labels a project's documents: its card in Settings, and its fields in New project.

import { h } from "../dom.js";
import { count, number, percent } from "../format.js";
import { button, field, form, link } from "./controls.js";
import { ask } from "./dialog.js";
import { card } from "./layout.js";
import { notice, toast } from "./notices.js";

const TITLE = "An LLM as the labeller";
const EXPLANATION =
  "Before each training, the start of the documents that would teach most is sent to it. Your own labels always win.";

/** Draw the fields of the `llm` setting. `read` returns the setting, or null if no address is given. */
function llmFields(llm, hasKey) {
  const url = h("input", {
    name: "llm",
    type: "url",
    value: llm?.url,
    placeholder: "https://api.openai.com/v1",
  });
  const model = h("input", { name: "llm.model", value: llm?.model, spellcheck: "false" });
  const calls = h("input", {
    name: "llm.daily_calls",
    type: "number",
    min: 0,
    max: 1000000,
    value: llm?.daily_calls ?? 500,
  });
  const key = h("input", { name: "llm.key", type: "password", autocomplete: "new-password" });
  const keyHint = hasKey
    ? "A key is stored. Leave this empty to keep it, unless the address changes."
    : "If the endpoint needs one. It is never shown again.";
  const node = h(
    "div.columns",
    field("Address of the LLM", url, "Any OpenAI-compatible endpoint. Leave it empty to use none."),
    field("Name of the LLM's model", model),
    field("Calls a day", calls, "One call labels one document."),
    field("Key for the LLM", key, keyHint),
  );
  function read() {
    if (!url.value) return null;
    const setting = { url: url.value, model: model.value.trim(), daily_calls: calls.valueAsNumber };
    return key.value ? { ...setting, key: key.value } : setting;
  }
  return { node, read };
}

/** Draw the fields for a new project, folded away. `read` returns the settings that they add. */
export function optionalLlm() {
  const fields = llmFields(null, false);
  return {
    node: h("details", h("summary", "Let an LLM label the documents"), h("p.hint", EXPLANATION), fields.node),
    read: () => (fields.read() ? { llm: fields.read() } : {}),
  };
}

/** Draw the card that sets a project's LLM, shows its use, and takes its labels out. */
export function llmCard({ api, address, project, reload }) {
  if (!project.capabilities.uses_labels) return null;
  const { llm, llm_state: state } = project;
  const fields = llmFields(llm, state?.has_key);
  async function save() {
    await api.patch("", { llm: fields.read() });
    toast("The LLM's settings are saved.");
    await reload();
  }
  async function takeOut() {
    await api.remove("documents", { labelled_by: "llm" });
    await reload();
  }
  function askToTakeOut() {
    const warning = "People's labels stay. While an LLM is set, the next training asks it again.";
    ask(
      `Take out the LLM's ${count(state.labels, "label")}?`,
      h("p", warning),
      "Take out",
      takeOut,
      "danger",
    );
  }
  const beside = state?.labels > 0 && [
    link("See its labels", address("documents", { labelled_by: "llm" }), "quiet"),
    button("Take out its labels…", askToTakeOut, "quiet"),
  ];
  return card(
    { title: TITLE, explanation: EXPLANATION },
    state?.error && notice("warn", state.error),
    state &&
      h("p.muted", `${count(state.calls_today, "call")} today. Labelled by it: ${number(state.labels)}.`),
    form(fields.node, "Save the LLM", save, { beside }),
  );
}

/** Say how often a version agrees with the LLM. */
export const agreementSentence = (metrics) =>
  `Its agreement with the LLM is ${percent(metrics.llm_agreement, 1)}, on labels held back to test it.`;
