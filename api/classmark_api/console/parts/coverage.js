// The trade between how many documents get an answer and how many answers are right.

import { fill, h } from "../dom.js";
import { percent } from "../format.js";
import { shareLine } from "./charts.js";
import { button, field } from "./controls.js";
import { card } from "./layout.js";
import { notice, toast } from "./notices.js";

export function coverage({ api, project, address, may, reload }, { serving, report, metrics }) {
  const [curve, multiLabel] = [report.coverage, "micro_f1" in metrics];
  const unit = multiLabel ? "labels" : "answers";
  const [chart, outcome] = [h("div"), h("p", { role: "status" })];
  const value = 100 * (project.precision ?? 0.9);
  const slider = h("input", { type: "range", min: 50, max: 99.5, step: 0.5, value, oninput: show });
  const wanted = () => slider.value / 100;

  function show() {
    const reached = curve.findLast(({ assured }) => assured >= wanted());
    const dots = reached ? [{ point: [reached.coverage, reached.assured], tone: "good" }] : [];
    // The service picks the widest point that assures a target, so a narrower one is never worth less.
    const points = curve.map((point, at) => [
      point.coverage,
      Math.max(...curve.slice(at).map((wider) => wider.assured)),
    ]);
    const across = ["0%", "50% of documents answered", "100%"];
    fill(chart, shareLine(`Right ${unit} by the share of documents answered`, across, points, dots));
    fill(
      outcome,
      `For ${percent(wanted(), 1)} right ${unit}, `,
      reached
        ? [
            h("strong", `about ${percent(reached.coverage)} of documents get one`),
            ". Any others are marked unsure.",
          ]
        : [h("strong", "no document would get one"), ". It takes more labelled examples to be that sure."],
    );
  }

  const setTarget = (target) => async () => {
    const { precision } = await api.patch("", { precision: target() });
    toast(precision ? `The target is now ${percent(precision, 1)}.` : "The target is off.");
    await reload();
  };

  show();
  const now = project.precision ? `The target is ${percent(project.precision, 1)}.` : "No target is set.";
  return card(
    {
      title: "Fewer answers, or surer ones",
      explanation: `The model can leave its doubtful cases to you. ${now}`,
    },
    chart,
    field(`${multiLabel ? "Labels" : "Answers"} that must be right`, slider),
    outcome,
    !serving &&
      notice(
        "info",
        "A target applies to the version in use, whose curve may differ from this one. ",
        h("a", { href: address("model", { version: project.model }) }, `Set it on version ${project.model}`),
      ),
    serving &&
      may("admin") &&
      h(
        "div.row",
        button("Set this target", setTarget(wanted)),
        project.precision !== null &&
          button(
            "Turn it off",
            setTarget(() => null),
            "quiet",
          ),
      ),
  );
}
