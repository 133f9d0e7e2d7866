// A project's model versions and trainings.

import { h } from "../dom.js";
import { ago, count, duration, number, percent } from "../format.js";
import { measured, shareLine } from "../parts/charts.js";
import { card, pageHead, table, unseen } from "../parts/layout.js";
import { downloadButton, importButton } from "../parts/model-files.js";
import { notice } from "../parts/notices.js";
import { outcomeBadge } from "../parts/outcome.js";
import { firstOf } from "../parts/paging.js";
import { methodInWords, promoteButton, versionBadge } from "../parts/promotion.js";
import { trainButton } from "../parts/labelling.js";
import { takenOutNotice } from "../parts/taken-out.js";
import { untrained } from "../parts/untrained.js";

const TRIGGERS = { request: "On request", schedule: "Automatic", repair: "To repair" };
const CHARTED = 60;

export async function models(context) {
  const { api, project } = context;
  const [{ models: versions }, { trainings }] = await Promise.all([api.get("models"), api.get("trainings")]);
  const servesImported = versions.some(({ serving, imported }) => serving && imported);
  const schedule = project.retrain_every
    ? `It retrains every ${duration(project.retrain_every).replace(/^1 /, "")} if there is something new.`
    : "It retrains only when you ask.";
  const measuredOnes = trainings
    .filter(({ metrics }) => "accuracy" in metrics)
    .slice(0, CHARTED)
    .reverse();
  return [
    pageHead(
      "Models",
      servesImported
        ? "An imported version is in use. It stays until you promote another."
        : `${schedule} A version that does worse is not put to use.`,
      importButton(context),
      versions.length > 0 && trainButton(context, "primary"),
    ),
    takenOutNotice(context, versions),
    project.held &&
      notice("warn", "Automatic training is paused after a rollback. Train or promote to resume it."),
    versions.length ? card({ title: "Versions" }, versionTable(context, versions)) : untrained(context),
    measuredOnes.length > 1 &&
      card({ title: "Accuracy from version to version" }, accuracyChart(measuredOnes)),
    trainings.length > 0 &&
      card(
        { title: "Trainings" },
        firstOf(trainings, 8, (some) => trainingTable(context, some), "trainings"),
      ),
  ];
}

function versionTable(context, versions) {
  const clustered = context.project.capabilities.has_clusters;
  const name = ({ version }) =>
    h(
      clustered ? "span" : "a",
      { href: !clustered && context.address("model", { version }) },
      `Version ${version}`,
    );
  const accuracy = ({ metrics }) =>
    "accuracy" in metrics ? measured(metrics.accuracy, percent(metrics.accuracy, 1)) : "Not measured";
  const columns = [
    ["Version", (version) => h("div.row", name(version), versionBadge(version))],
    clustered ? ["Clusters", ({ metrics }) => number(metrics.clusters)] : ["Accuracy", accuracy],
    ["Method", methodInWords],
    ["Made", ({ created }) => h("span.when", ago(created))],
    [
      unseen("Actions"),
      (version) =>
        h("div.row.actions", promoteButton(context, version), downloadButton(context, version, "quiet")),
    ],
  ];
  return firstOf(versions, 15, (some) => table("Versions", columns, some), "versions");
}

function accuracyChart(trainings) {
  const dots = trainings.map(({ model, status, metrics }, at) => ({
    point: [at / (trainings.length - 1), metrics.accuracy],
    tone: status === "promoted" ? "good" : "warn",
    title: `Version ${model}, ${status}: ${percent(metrics.accuracy, 1)}`,
  }));
  const ends = [trainings[0], trainings.at(-1)].map(({ model }) => `Version ${model}`);
  return shareLine(
    `Accuracy of ${count(dots.length, "version")}`,
    ends,
    dots.map(({ point }) => point),
    dots,
  );
}

function trainingTable({ address }, trainings) {
  const columns = [
    [
      "What happened",
      ({ id, model, reason }) => [
        reason,
        " ",
        h("a.more", { href: address("training", { id }) }, model ? `Version ${model}` : "Details"),
      ],
    ],
    ["Outcome", outcomeBadge],
    ["Started", ({ created, trigger }) => h("span.when", `${TRIGGERS[trigger]}, ${ago(created)}`)],
  ];
  return table("Trainings", columns, trainings);
}
