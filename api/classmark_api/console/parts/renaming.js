// Renaming a category or a cluster. Taking one of the other names merges the two.

import { h } from "../dom.js";
import { field } from "./controls.js";
import { ask } from "./dialog.js";

/** Ask for a new name. `namesake` returns the name of the one that it would merge with, which is confirmed. */
export function askForName(current, { names, hint, maxlength = 200, namesake = () => null }, rename) {
  const input = h("input", {
    name: "name",
    required: true,
    maxlength,
    value: current,
    list: "names",
    dir: "auto",
  });
  const others = h(
    "datalist",
    { id: "names" },
    names.map((value) => h("option", { value })),
  );
  async function renameOrAsk() {
    const given = input.value.trim();
    const other = await namesake(given);
    if (!other) return rename(given);
    const effect = h(
      "p",
      `There is one called ${other} already. The two become one, with the documents of both.`,
    );
    ask(`Merge ${current} into ${other}?`, effect, "Merge", () => rename(given));
  }
  ask(`Rename ${current}`, [field("New name", input, hint), others], "Rename", renameOrAsk);
}
