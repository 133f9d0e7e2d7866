// Converts between categories' descriptions and a text with one category on each line.

import { lines } from "../format.js";

export const DESCRIPTIONS_EXAMPLE =
  "billing: invoices, refunds and payment problems\ndelivery: late, lost or damaged parcels";

export const writeDescriptions = (described) =>
  Object.entries(described ?? {})
    .map(([name, description]) => `${name}: ${description.replace(/\s+/g, " ")}`)
    .join("\n");

export function readDescriptions(text) {
  const pairs = lines(text).map((line) => /^(.*?)(?::\s+|:?$)(.*)$/.exec(line).slice(1));
  return pairs.length ? Object.fromEntries(pairs) : null;
}
