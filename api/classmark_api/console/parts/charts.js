// Charts. Their labels are ordinary text around the plot, so they stay legible at any width.

import { h } from "../dom.js";
import { number, percent, sum } from "../format.js";

export const SERIES_COLOURS = 6;

/** Draw a share from 0 to 1 as a small bar. */
export const meter = (share) => h("span.meter", { style: { "--share": percent(Math.max(0, share), 1) } });

/** Draw a small bar with its value beside it. */
export const measured = (share, text = percent(share)) => h("span.measured", meter(share), text);

/** Draw a chart's frame. `down` are its labels from top to bottom, `across` from left to right. */
function plot(description, down, across, ...marks) {
  const labels = (axis, texts) =>
    h(
      `div.${axis}`,
      texts.map((text) => h("span", text)),
    );
  return h(
    "div.chart",
    { role: "img", "aria-label": description },
    labels("down", down),
    h("div.plot", marks),
    labels("across", across),
  );
}

/** Draw a stacked bar for each label. Each series has a name, a colour and a value for each bar. */
export function stackedBars(description, labels, series) {
  const totals = labels.map((_, at) => sum(series.map(({ values }) => values[at])));
  const top = roundUp(Math.max(...totals, 2));
  function bar(label, at) {
    const parts = series.filter(({ values }) => values[at]);
    const title = [label, ...parts.map(({ name, values }) => `${name}: ${number(values[at])}`)].join("\n");
    const part = ({ colour, values }) =>
      h("i", { class: colour, style: { height: percent(values[at] / top, 2) } });
    return h("div.stacked", { title }, parts.map(part));
  }
  const entry = ({ name, colour, values }) =>
    h("li", h("i", { class: colour }), h("bdi", name), h("span.muted", percent(sum(values) / sum(totals))));
  const across = [labels[0], labels[labels.length >> 1], labels.at(-1)];
  return [
    plot(description, [top, top / 2, 0].map(number), across, labels.map(bar)),
    h("ul.legend", series.map(entry)),
  ];
}

/** Draw a line whose coordinates run from 0 to 1. Each of `dots` has a point, a tone and a title. */
export function shareLine(description, across, points, dots) {
  const floor = Math.min(0.9, Math.floor(10 * Math.min(...points.map(([, y]) => y))) / 10);
  const place = ([x, y]) => [x, (1 - y) / (1 - floor)];
  const line = h("polyline", { points: points.map(place).join(" ") });
  function dot({ point, tone, title }) {
    const [left, top] = place(point).map((share) => percent(share, 2));
    return h("i.dot", { class: tone, title, style: { left, top } });
  }
  const down = [1, (1 + floor) / 2, floor].map((share) => percent(share));
  return plot(
    description,
    down,
    across,
    h("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, line),
    dots.map(dot),
  );
}

function roundUp(value) {
  const step = 2 * 10 ** Math.floor(Math.log10(value / 2));
  return Math.ceil(value / step) * step;
}
