// The form that creates a project from a goal and some documents.

import { go, projectAddress } from "../address.js";
import { call, projectApi } from "../api.js";
import { fill, h } from "../dom.js";
import { lines } from "../format.js";
import { field, form, projectNameField } from "../parts/controls.js";
import { DESCRIPTIONS_EXAMPLE, readDescriptions } from "../parts/descriptions.js";
import { card, pageHead } from "../parts/layout.js";
import { optionalLlm } from "../parts/llm.js";
import { modelFileField } from "../parts/model-files.js";
import { schemeFileFields } from "../parts/scheme-editing.js";
import { ENCODER } from "../parts/setting-sections.js";
import { documentSource, sendDocuments } from "../parts/source.js";
import { train } from "../parts/labelling.js";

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
    settings: (answer) => ({ profile: "accurate", categories: readDescriptions(answer) }),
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
  const inputs = h("div.stack");
  const llm = optionalLlm();
  let goal, source, answer, encoder, sendFile;

  function suggestName(fileName) {
    const words =
      fileName
        .toLowerCase()
        .split(".")[0]
        .match(/[a-z0-9]+/g) ?? [];
    name.value ||= words.join("-").slice(0, name.maxLength);
  }

  function choose(chosen) {
    const [label, hint, placeholder] = chosen.question ?? [];
    const file = source?.file();
    goal = chosen;
    source = documentSource({ labelled: Boolean(goal.usesLabels), onFile: suggestName });
    answer = h("textarea", { rows: 4, placeholder, required: Boolean(goal.usesLabels) });
    encoder = goal.asksEncoder && ENCODER.input("auto");
    const [fileFields, send] = goal.file?.(suggestName) ?? [];
    sendFile = send;
    const examplesAreOptional = goal.usesLabels && !goal.needsDocuments;
    fill(
      inputs,
      label && field(label, answer, hint),
      fileFields,
      encoder && field("Encoder", encoder.control, ENCODER.hint),
      examplesAreOptional && h("h3", "Examples of your own, if you have any"),
      goal.kind && source.node,
      goal.usesLabels && llm.node,
    );
    if (file) source.choose(file);
  }

  async function create() {
    await checkNameIsFree(name.value);
    if (!goal.kind) {
      await sendFile(projectApi(name.value)); // a model file makes its own project
      return go(projectAddress(name.value, "try"));
    }
    const request = source.request();
    if (goal.needsDocuments && !request) throw new Error("Choose a file or paste some addresses first.");
    if (goal.needsDocuments && goal.usesLabels && source.lacksLabels()) {
      throw new Error(
        "These documents have no category. Say where it is, or choose “Discover topics” above.",
      );
    }
    const settings = { kind: goal.kind, ...goal.settings?.(answer.value, Boolean(request)) };
    if (encoder && encoder.read() !== "auto")
      Object.assign(settings, { profile: "accurate", encoder: encoder.read() });
    if (goal.usesLabels) Object.assign(settings, llm.read());
    await start(name.value, settings, sendFile ?? goal.prepare, request);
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
      h("div.goals", { role: "radiogroup", "aria-label": "Goal" }, GOALS.map(option)),
    ),
    card({ title: "2. Give it something to start from" }, inputs),
    card({ title: "3. Name it" }, nameField),
  ];
  return [
    pageHead(title, "Three steps, and you can try it on a text of your own."),
    form(steps, "Create project", create),
  ];
}

async function checkNameIsFree(name) {
  const { projects } = await call("GET", "v1/projects");
  if (projects.some((project) => project.name === name))
    throw new Error(`There is already a project called ${name}.`);
}

/** Make the project, let `prepare` give it its categories, then send its documents and train it. */
async function start(name, settings, prepare, request) {
  const api = projectApi(name);
  const { capabilities } = await api.put("", settings);
  try {
    await prepare?.(api);
    if (request) await sendDocuments(api, capabilities, request);
  } catch (error) {
    await api.remove(""); // so that the form can be sent again
    throw error;
  }
  const address = (...where) => projectAddress(name, ...where);
  if (capabilities.trains) await train({ api, address });
  else go(address("stories"));
}
