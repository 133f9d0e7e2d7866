// The form that creates a project from a goal and some documents.

import { go, projectAddress } from "../address.js";
import { call, Problem, projectApi } from "../api.js";
import { fill, h } from "../dom.js";
import { lines } from "../format.js";
import { enterApplies, field, form, projectNameField } from "../parts/controls.js";
import { DESCRIPTIONS_EXAMPLE, parsedDescriptions, readDescriptions } from "../parts/descriptions.js";
import { card, pageHead } from "../parts/layout.js";
import { optionalLlm } from "../parts/llm.js";
import { modelFileField } from "../parts/model-files.js";
import { checkName, createProject } from "../parts/project-creation.js";
import { schemeFileFields } from "../parts/scheme-editing.js";
import { ENCODER } from "../parts/setting-sections.js";
import { documentSource } from "../parts/source.js";

const GOALS = [
  {
    title: "Learn from my examples",
    explanation: "I have documents that already have a category.",
    kind: "categories",
    usesLabels: true,
    needsDocuments: true,
  },
  {
    title: "Describe my categories",
    explanation: "I know the categories, but have no examples.",
    kind: "categories",
    usesLabels: true,
    question: [
      "Your categories",
      "One a line: its name and, if you like, a colon and what belongs in it.",
      DESCRIPTIONS_EXAMPLE,
    ],
    setting: "categories",
    echo: parsedDescriptions,
    settings: describedSettings,
    asksEncoder: true,
  },
  {
    title: "Start from a scheme",
    explanation: "I have a taxonomy or thesaurus in a file, with or without examples.",
    kind: "categories",
    usesLabels: true,
    file: schemeFileFields,
    // Without examples, only the encoder can tell the categories apart.
    settings: (_, hasDocuments) => (hasDocuments ? {} : { profile: "accurate" }),
    asksEncoder: true,
  },
  {
    title: "Use ready-made categories",
    explanation: "General news and web categories, for texts in many languages.",
    kind: "categories",
    usesLabels: true,
    // No schedule: learning from whatever happens to be sorted would shift the answers unasked.
    settings: () => ({ profile: "accurate", encoder: "multilingual", retrain_every: null }),
    prepare: addReadyMade,
    remark: "The first training may take some minutes, since the server downloads an encoder of 480 MB once.",
  },
  {
    title: "Discover topics",
    explanation: "I want to see which clusters my documents form.",
    kind: "clusters",
    needsDocuments: true,
  },
  {
    title: "Follow news stories",
    explanation: "Group articles about the same event as they arrive.",
    kind: "stories",
    question: [
      "Feeds to follow",
      "RSS or Atom, one a line. You can add them later.",
      "https://example.org/feed.xml",
    ],
    setting: "feeds",
    settings: (answer) => ({ feeds: lines(answer) }),
  },
  {
    title: "Import a model",
    explanation: "I have a model file from another project or server.",
    file: modelFileField,
  },
];

async function addReadyMade(api) {
  const table = await call("GET", "console/general.csv", { asFile: true });
  await api.put("categories", new File([table], "general.csv"));
  // A file with parents closes the scheme, but these are only a start, which a person's labels may extend.
  const { categories } = await api.get("categories");
  const plain = categories.map(({ label, description }) => ({ label, description }));
  await api.put("categories", { categories: plain, closed: false });
}

export function newProject(_context, title = "New project") {
  const [nameField, name] = projectNameField();
  const inputs = h("div.stack", { onkeydown: enterApplies });
  // Each field is built once, so that what was typed outlasts a change of the goal.
  const source = documentSource({ labelled: true, onFile: suggestName });
  const [llm, encoder] = [optionalLlm(), ENCODER.input("auto")];
  const encoderField = field("Encoder", Object.assign(encoder.control, { name: "encoder" }), ENCODER.hint);
  const fieldsOf = new Map(GOALS.map((offered) => [offered, goalFields(offered, suggestName)]));
  let goal, suggested;

  function suggestName(fileName) {
    const words =
      fileName
        .toLowerCase()
        .split(".")[0]
        .match(/[a-z0-9]+/g) ?? [];
    if (name.value && name.value !== suggested) return;
    name.value = suggested = words.join("-").slice(0, name.maxLength);
  }

  function choose(chosen) {
    goal = chosen;
    source.setLabelled(Boolean(goal.usesLabels));
    fill(
      inputs,
      fieldsOf.get(goal).nodes,
      goal.asksEncoder && encoderField,
      goal.usesLabels && !goal.needsDocuments && h("h3", "Examples of your own, if you have any"),
      goal.kind && source.node,
      goal.usesLabels && llm.node,
    );
  }

  async function create() {
    const { answer, sendFile } = fieldsOf.get(goal);
    await checkName(name.value);
    if (!goal.kind) {
      await sendFile(projectApi(name.value)); // a model file makes its own project
      return go(projectAddress(name.value, "try"));
    }
    const request = await source.request();
    if (goal.needsDocuments && !request) throw new Error("Choose a file or paste some addresses first.");
    if (goal.needsDocuments && goal.usesLabels && !request.hasLabels) {
      throw new Error(
        "These documents have no category. Say where it is, or choose “Discover topics” above.",
      );
    }
    const settings = { kind: goal.kind, ...goal.settings?.(answer.value, Boolean(request)) };
    if (goal.asksEncoder && encoder.read() !== "auto")
      Object.assign(settings, { profile: "accurate", encoder: encoder.read() });
    if (goal.usesLabels) Object.assign(settings, llm.read());
    await createProject(name.value, settings, sendFile ?? goal.prepare, request);
  }

  const option = (offered, index) =>
    h(
      "label.goal",
      h("input", { type: "radio", name: "goal", checked: index === 0, onchange: () => choose(offered) }),
      h("strong", offered.title),
      h("span.muted", offered.explanation),
    );
  choose(GOALS[0]);
  const steps = [
    card(
      { title: "1. What would you like to do?" },
      h(
        "div.goals",
        { role: "radiogroup", "aria-label": "Goal", onkeydown: enterApplies },
        GOALS.map(option),
      ),
    ),
    card({ title: "2. Give it something to start from" }, inputs),
    card({ title: "3. Name it" }, nameField),
  ];
  return [
    pageHead(title, "Three steps, and you can try it on a text of your own."),
    form(steps, "Create project", create),
  ];
}

/** Build the fields that only this goal has. */
function goalFields(goal, onFile) {
  const [label, hint, placeholder] = goal.question ?? [];
  const answer = h("textarea", {
    name: goal.setting,
    rows: 4,
    placeholder,
    required: Boolean(goal.usesLabels),
  });
  const [fileFields, sendFile] = goal.file?.(onFile) ?? [];
  const remark = goal.remark && h("p.muted", goal.remark);
  const nodes = [label && field(label, answer, hint), goal.echo?.(answer), fileFields, remark];
  return { nodes, answer, sendFile };
}

function describedSettings(answer) {
  const categories = readDescriptions(answer) ?? {};
  if (Object.keys(categories).length < 2)
    throw new Problem({ detail: "Give at least two categories, one a line.", field: "categories" });
  return { profile: "accurate", categories };
}
