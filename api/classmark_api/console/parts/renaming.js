// Renaming a category or a cluster. Taking one of the other names merges the two.

import { h } from "../dom.js";
import { field } from "./controls.js";
import { ask } from "./dialog.js";

export function askForName(current, { names, hint, maxlength = 200 }, rename) {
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
  ask(`Rename ${current}`, [field("New name", input, hint), others], "Rename", () =>
    rename(input.value.trim()),
  );
}
