// One version's card: its metrics, categories, confusion matrix and precision target.

import { h } from "../dom.js";
import { ago, number, percent } from "../format.js";
import { measured } from "../parts/charts.js";
import { confusion } from "../parts/confusion.js";
import { coverage } from "../parts/coverage.js";
import { card, figures, pageHead, table } from "../parts/layout.js";
import { downloadButton } from "../parts/model-files.js";
import { empty } from "../parts/notices.js";
import { firstOf } from "../parts/paging.js";
import { methodInWords, promoteButton, versionBadge } from "../parts/promotion.js";

const TERMS_SHOWN = 6;
const MIN_SUPPORT = 5; // examples of a category, for its figures to be shown
const FITS_HALF_THE_PAGE = 7; // categories in the confusion matrix

export async function model(context) {
  const version = await context.api.get(`models/${encodeURIComponent(context.query.version)}`);
  const { metrics, report, created } = version;
  const isMeasured = "accuracy" in metrics || "llm_agreement" in metrics;
  const explanation =
    `${version.imported ? "Imported" : "Made"} ${ago(created)}. Method: ${methodInWords(version)}.` +
    (isMeasured ? " Each figure comes from examples that were held back from learning." : "");
  const head = pageHead(
    `Version ${version.version}`,
    explanation,
    versionBadge(version),
    promoteButton(context, version),
    downloadButton(context, version),
  );
  if (!isMeasured) {
    return [
      head,
      empty(
        "Nothing to measure yet",
        "Too few documents have labels to tell how well it does. Label some more and train again.",
      ),
    ];
  }
  const total = report.category_count ?? report.categories.length;
  return [
    head,
    figures(
      "llm_agreement" in metrics && [
        "Agreement with the LLM",
        percent(metrics.llm_agreement, 1),
        "the tables below count its labels as right",
      ],
      "accuracy" in metrics && [
        report.labelled_by ? "Accuracy on people's labels" : "Accuracy",
        percent(metrics.accuracy, 1),
        "micro_f1" in metrics ? "had exactly the right labels" : "got the right category",
      ],
      "micro_f1" in metrics && ["Label by label", percent(metrics.micro_f1, 1), "micro F1"],
      "macro_f1" in metrics && [
        "Average category",
        percent(metrics.macro_f1, 1),
        "macro F1: small ones count equally",
      ],
      ["Categories", number(total), "that it can answer with"],
    ),
    "ndcg_at_5" in metrics && rankingFigures(metrics),
    report.levels?.length > 0 && levelFigures(report.levels),
    categoryFigures(context, report.categories, total),
    h(
      report.categories.length > FITS_HALF_THE_PAGE ? "div.stack" : "div.halves",
      confusion(context, report),
      report.coverage.length > 0 && coverage(context, version),
    ),
  ];
}

function rankingFigures(metrics) {
  const figure = (title, name, remark) => [title, percent(metrics[name], 1), remark];
  return figures(
    figure("Precision at 5", "precision_at_5", "of the five best guesses were right"),
    figure("Recall at 5", "recall_at_5", "of the labels were among those five"),
    figure("F1 at 5", "f1_at_5", "the two in one figure"),
    figure("nDCG at 5", "ndcg_at_5", "also rewards right guesses that come first"),
  );
}

function levelFigures(levels) {
  const figure =
    (name) =>
    ({ metrics }) =>
      name in metrics ? measured(metrics[name]) : "Not measured";
  const columns = [
    ["Level", ({ level }) => (level === 1 ? "Top level" : `Level ${level}`)],
    ["Categories", ({ categories }) => number(categories.length)],
    ["Accuracy", figure("accuracy")],
    ["Average category", figure("macro_f1")],
  ];
  const explanation = "How often the broader categories are right.";
  return card({ title: "Each level", explanation }, table("Figures by level", columns, levels));
}

function categoryFigures({ address }, categories, total) {
  const isScarce = ({ support }) => support < MIN_SUPPORT;
  const figure = (name) => (row) => (isScarce(row) ? h("span.muted", "Too few") : measured(row[name]));
  const columns = [
    ["Category", ({ label }) => h("a", { href: address("documents", { label }), dir: "auto" }, label)],
    ["Examples", ({ support }) => number(support)],
    ["Right when given", figure("precision")],
    ["Found", figure("recall")],
    ["Telling words", ({ terms }) => h("span.muted.cell", terms.slice(0, TERMS_SHOWN).join(", "))],
  ];
  const part = categories.length < total ? `The ${number(categories.length)} largest, weakest` : "Weakest";
  const explanation = `${part} first. “Right when given” is precision, and “found” is recall.`;
  const weakestFirst = categories.toSorted(
    (a, b) => isScarce(a) - isScarce(b) || a.f1 - b.f1 || b.support - a.support,
  );
  return card(
    { title: "Each category", explanation },
    firstOf(weakestFirst, 10, (some) => table("Figures by category", columns, some), "categories"),
  );
}
