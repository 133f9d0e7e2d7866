// Saving a file that the API has sent, and the dialog that downloads documents.

import { h } from "../dom.js";
import { button, field, select } from "./controls.js";
import { ask } from "./dialog.js";

const FORMATS = [
  ["xlsx", "Excel workbook"],
  ["csv", "CSV"],
  ["tsv", "TSV"],
  ["jsonl", "JSON Lines"],
  ["parquet", "Parquet"],
];

/** Return the name that the API gave to a file. */
export function nameOf(file) {
  const disposition = file.headers.get("Content-Disposition");
  const encoded = /filename\*=UTF-8''(\S+)/.exec(disposition)?.[1];
  return encoded ? decodeURIComponent(encoded) : /filename="?([^"]*)/.exec(disposition)[1];
}

export function save(file) {
  const href = URL.createObjectURL(file);
  h("a", { href, download: nameOf(file) }).click();
  URL.revokeObjectURL(href);
}

/** Draw the button that downloads documents. `filter` returns the query of those that are listed. */
export function downloadDocumentsButton({ api, project }, filter) {
  function askHow() {
    const choices = { listed: filter(), labelled: { labelled: true }, all: {} };
    const isFiltered = Object.values(choices.listed).flat().some(Boolean);
    const offered = [
      isFiltered && ["listed", "All that match the search"],
      ["all", "All documents"],
      project.capabilities.uses_labels && ["labelled", "Only the labelled ones"],
    ];
    const [which, format] = [select(offered.filter(Boolean)), select(FORMATS)];
    const fields = [
      field("Documents", which, "Each has its text, its labels, who gave them, and the model's answer."),
      field(
        "Format",
        format,
        "A workbook keeps every text exactly. CSV and TSV put ' before one that looks like a formula.",
      ),
    ];
    const download = async () =>
      save(await api.download("documents/file", { ...choices[which.value], format: format.value }));
    ask("Download documents", fields, "Download", download);
  }
  return button("Download…", askHow);
}
