// Converts between categories' descriptions and a text with one category on each line.

import { fill, h } from "../dom.js";
import { count, lines } from "../format.js";
import { table } from "./layout.js";

export const DESCRIPTIONS_EXAMPLE =
  "billing: invoices, refunds and payment problems\ndelivery: late, lost or damaged parcels";

// What may stand between a name and its description, the surest first. A time or a URL keeps its colon.
const SEPARATORS = [/\t|:(?:\s|$)/, /\s[-–—=]\s/, /(?<!\d):(?!\/\/)|:(?![\d/])|：/];
const BULLET = /^[-*•]\s+/;

export const writeDescriptions = (described) =>
  Object.entries(described ?? {})
    .map(([name, description]) => `${name}: ${description.replace(/\s+/g, " ")}`)
    .join("\n");

function splitLine(line) {
  const found = SEPARATORS.map((separator) => separator.exec(line)).find((match) => match?.index);
  if (!found) return [line, ""];
  return [line.slice(0, found.index).trim(), line.slice(found.index + found[0].length).trim()];
}

/** Return the descriptions by name, or null if there are none. A name that comes twice gets both. */
export function readDescriptions(text) {
  const pairs = lines(text).map((line) => splitLine(line.replace(BULLET, "")));
  const joined = (same) => [same[0][0], same.flatMap(([, description]) => description || []).join("; ")];
  const byName = Map.groupBy(pairs, ([name]) => name.toLowerCase());
  return pairs.length ? Object.fromEntries([...byName.values()].map(joined)) : null;
}

/** Draw the categories that a text box holds, and keep up with the typing. */
export function parsedDescriptions(box) {
  const place = h("div.stack");
  const columns = (total) => [
    [count(total, "category", "categories"), ([name]) => h("strong", { dir: "auto" }, name)],
    ["What belongs in it", ([, description]) => h("span.cell", { dir: "auto" }, description || "Not said")],
  ];
  box.addEventListener("input", () => {
    const described = Object.entries(readDescriptions(box.value) ?? {});
    fill(
      place,
      described.length > 0 && table("The categories as they are read", columns(described.length), described),
    );
  });
  return place;
}
