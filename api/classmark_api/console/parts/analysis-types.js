// The analyses that the console offers, and their options. An option left empty takes its default.

import * as inputs from "./setting-inputs.js";

export const TYPES = {
  terms: ["Telling terms", "The words and phrases that mark each group."],
  topics: ["Topics", "What the documents are about, found without labels."],
  map: ["Map", "Each document as a dot, near those like it."],
  tree: ["Tree", "Which groups or documents are most alike."],
  words: ["Word use", "Frequencies, word pairs, and one group against another."],
  compare: ["Compare methods", "Accuracy, speed and size of methods on your examples."],
};

const upTo = (max, min = 1) => inputs.numeric({ min, max, placeholder: "Automatic" });
const choice = (usual, others) => inputs.oneOf([[null, usual], ...Object.entries(others)]);
const COUNTING = {
  corpus: "All documents",
  share: "Those with a share of the topic's words",
  count: "Those with a number of the topic's words",
};
const DEFAULT_METHOD = { name: "default", summary: "The fast profile's own", installed: true };

function list() {
  const { control, read } = inputs.oneALine();
  return { control, read: () => (read().length ? read() : null) };
}

function oneSet(features) {
  const { control, read } = inputs.features(features)();
  return { control, read: () => read() && [read()] };
}

/** Return each analysis's options as name, label, input and hint, given the catalogue of methods. */
export const optionsOf = ({ methods, features }) => ({
  terms: [
    ["measure", "Measure", choice("Chi-squared", { importance: "Importance factor", tfidf: "TF-IDF" })],
    ["count", "Terms for each group", upTo(200)],
    ["stems", "Join the spellings of a stem", inputs.yesOrNo],
  ],
  topics: [
    ["method", "Method", inputs.oneNamed("Automatic", methods.topics)],
    ["count", "Number of topics", upTo(200)],
    ["words", "Words for each topic", upTo(200)],
    [
      "relevance",
      "Relevance",
      inputs.numeric({ min: 0, max: 1, step: "any", placeholder: "Automatic" }),
      "1 puts a topic's commonest words first, and 0 those most its own.",
    ],
    ["probabilities", "Count the words in", choice("Automatic", COUNTING)],
    ["least", "That percentage or number", inputs.numeric({ min: 1, placeholder: "Automatic" })],
    ["against", "Compare with counting in", choice("No comparison", COUNTING)],
    ["like", "Recommend documents like", list, "Document ids, one a line."],
  ],
  map: [["count", "Most documents", upTo(5000, 2)]],
  tree: [
    ["of", "Leaves", choice("Automatic", { groups: "Groups", documents: "Documents" })],
    ["count", "Most leaves", upTo(2000, 2)],
    [
      "linkage",
      "Merging",
      inputs.oneNamed(
        "Automatic",
        methods.clusters.filter(({ name }) => /link|average|ward/.test(name)),
      ),
    ],
  ],
  words: [
    ["count", "Words in each list", upTo(200)],
    ["word", "Show what goes with the word", inputs.line({ maxlength: 200 })],
    ["between", "Two groups to contrast", list, "One a line. Left empty, they are the two largest."],
  ],
  compare: [
    [
      "methods",
      "Methods",
      inputs.someNamed([[null, [DEFAULT_METHOD, ...methods.categories]]]),
      "With none ticked, the quick ones are compared.",
    ],
    ["features", "Features", () => oneSet(features), "With none ticked, each method uses its own."],
    ["folds", "Folds", upTo(10, 2)],
    ["count", "Most documents", upTo(100_000, 4)],
  ],
});

export const optionsInWords = (options) =>
  Object.entries(options)
    .filter(([, value]) => value !== false)
    .map(([name, value]) => (value === true ? name : `${name}: ${[value].flat(2).join(", ")}`))
    .join(" · ");
