// The settings that the console offers, and the capability that a project needs for each.

import { rulesInput } from "./rules-input.js";
import * as inputs from "./setting-inputs.js";

const [MINUTE, HOUR, DAY] = [60, 3600, 86400];
const KEPT = inputs.period([DAY, 7 * DAY, 30 * DAY, 90 * DAY, 365 * DAY]);

export const ENCODER = {
  name: "encoder",
  needs: "trains",
  label: "Encoder of the accurate profile",
  hint: "auto, english or multilingual; or a sentence-transformers model, by its name or its folder on the server.",
  input: inputs.suggesting("encoders", [
    ["auto", "English if the documents are, else multilingual"],
    ["english", "The quickest, for English only"],
    ["multilingual", "For about 50 languages"],
  ]),
};

/** `offer` is the catalogue of methods and features. */
export const sections = (kind, offer) => ({
  Learning: [
    {
      name: "profile",
      needs: "trains",
      label: "Profile",
      hint: "Accurate also weighs the meaning of a text. It downloads an encoder once, and is slower.",
      input: inputs.oneOf([
        ["fast", "Fast"],
        ["accurate", "Accurate"],
      ]),
    },
    ENCODER,
    {
      name: "retrain_every",
      needs: "trains",
      label: "Retrain every",
      hint: "Only when something has changed.",
      input: inputs.period([null, 15 * MINUTE, HOUR, DAY, 7 * DAY]),
    },
    {
      name: "multi_label",
      needs: "uses_labels",
      label: "Categories for each document",
      input: inputs.oneOf([
        [null, "As in the examples"],
        [false, "One"],
        [true, "One or several"],
      ]),
    },
    {
      name: "precision",
      needs: "uses_labels",
      label: "Answers that must be right, in percent",
      hint: "Doubtful documents are marked unsure to reach it. Leave it empty for no target.",
      input: inputs.share,
    },
    {
      name: "categories",
      needs: "uses_labels",
      label: "Category descriptions",
      hint: "One a line. With the accurate profile they stand in for missing examples.",
      input: inputs.descriptions,
    },
    {
      name: "clusters",
      needs: "has_clusters",
      label: "Number of clusters",
      hint: "Leave it empty to let the documents decide.",
      input: inputs.numeric({ min: 2, max: 1000 }),
    },
    {
      name: "stories",
      needs: "uses_labels",
      label: "Also group the articles into stories",
      input: inputs.yesOrNo,
    },
    {
      name: "story_window",
      needs: "tracks_stories",
      label: "A story ends after a silence of",
      input: inputs.period([6 * HOUR, DAY, 3 * DAY, 7 * DAY]),
    },
  ],
  "Method and features": [
    {
      name: "method",
      needs: "trains",
      label: "Method",
      hint: "It applies from the next training.",
      input: inputs.oneNamed("The profile's own", offer.methods[kind] ?? []),
    },
    {
      name: "features",
      needs: "trains",
      label: "Features",
      hint: "With none ticked, the method uses its own.",
      input: inputs.features(offer.features),
    },
    {
      name: "stop_words",
      needs: "trains",
      label: "Your own stop words",
      hint: "Words to ignore, one a line.",
      input: inputs.oneALine,
    },
  ],
  "Rules and metadata": [
    {
      name: "rules",
      needs: "uses_labels",
      label: "Rules",
      hint: "The first rule that holds confines the answer to its category and those below. Rules apply from the next training.",
      input: rulesInput,
    },
    {
      name: "metadata_features",
      needs: "uses_labels",
      label: "Metadata that the model reads",
      hint: "Keys of the documents' metadata, one a line.",
      input: inputs.oneALine,
    },
  ],
  Feeds: [
    {
      name: "feeds",
      label: "Feeds to follow",
      hint: "RSS or Atom, one a line. New entries are sorted as they appear.",
      input: inputs.oneALine,
    },
    {
      name: "feeds_every",
      label: "Read them every",
      input: inputs.period([MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, DAY]),
    },
    { name: "feeds_full_text", label: "Fetch each entry's whole page", input: inputs.yesOrNo },
  ],
  "What is kept": [
    {
      name: "keep_documents",
      label: "Unlabelled documents",
      hint: "Labelled ones stay until you delete them.",
      input: KEPT,
    },
    {
      name: "max_collected",
      label: "Unlabelled documents, at most",
      hint: "Beyond this many, the oldest are dropped.",
      input: inputs.numeric({ min: 1, max: 10_000_000, required: true }),
    },
    { name: "keep_results", label: "Results", input: KEPT },
    {
      name: "keep_models",
      needs: "trains",
      label: "Model versions",
      input: inputs.numeric({ min: 1, max: 1000, required: true }),
    },
    { name: "collect", label: "Keep the documents that are sorted", input: inputs.yesOrNo },
  ],
  Delivery: [
    {
      name: "webhook",
      label: "Webhook",
      hint: "An address that is sent each result, signed.",
      input: inputs.line({ type: "url" }),
    },
    {
      name: "story_alert",
      needs: "tracks_stories",
      label: "Tell the webhook when a story has this many articles",
      hint: "Once for each story. Leave it empty for no alerts.",
      input: inputs.numeric({ min: 1, max: 1_000_000 }),
    },
  ],
});
