// The controls that say how a file is read: its sheet, its columns, and the rarer choices.

import { fill, h } from "../dom.js";
import { field, select } from "./controls.js";

const NO_ID_COLUMN = " "; // an empty value would be left out of the query
const ANY_COLUMNS = { text_column: null, label_column: null, id_column: null };
const GUESS = ["", "Work it out"];
const DATE_ORDERS = [GUESS, ["dmy", "Day first: 31/12"], ["mdy", "Month first: 12/31"]];
const DELIMITERS = { ",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar" };
const TEXT_FORMATS = [
  GUESS,
  ["csv", "A table"],
  ["lines", "One document a line"],
  ["text", "One single document"],
];

const pairs = (names) => names.map((name) => [name, name]);

function setChoices(list, choices, chosen) {
  fill(list, [...select(choices, chosen).children]).value = chosen;
}

function showOnly(shown) {
  for (const [control, isShown] of shown) (control.closest(".field") ?? control).hidden = !isShown;
}

/** Build the choice of sheet and columns. `change` is given the options that change. */
export function columnControls(change) {
  const picker = (toOptions) => select([], "", { onchange: ({ target }) => change(toOptions(target.value)) });
  const sheet = picker((name) => ({ ...ANY_COLUMNS, header_row: null, sheet: name }));
  const label = picker((name) => ({ label_column: name, labelled: Boolean(name) }));
  const id = picker((name) => ({ id_column: name || NO_ID_COLUMN }));
  const ticks = h("div.row.ticks");
  const boxes = () => [...ticks.querySelectorAll("input")];
  const onchange = () => change({ text_column: boxes().flatMap((box) => (box.checked ? [box.value] : [])) });
  const text = h("fieldset", { onchange }, h("legend", "Columns with the text"), ticks);
  const node = h(
    "div.columns",
    field("Sheet", sheet),
    text,
    field("Column with the category", label),
    field("Column with the id", id, "A row replaces the stored document that has its id."),
  );

  /** Show what the preview found or, where that is unclear, what was chosen. */
  function show({ columns, roles, findings }, options, { labelled, stored, kept }) {
    const chosen = (role, option) =>
      roles[role] ?? [options[option]].flat().filter((c) => columns.includes(c));
    if (String(boxes().map((box) => box.value)) !== String(columns))
      fill(
        ticks,
        columns.map((value) => field(value, h("input", { type: "checkbox", value }))),
      );
    for (const box of boxes()) box.checked = chosen("text", "text_column").includes(box.value);
    const [choices, labels] = [[["", "None"], ...pairs(columns)], chosen("labels", "label_column")];
    const several =
      labels.length > 1 ? [[labels.join(", "), `${labels.length} columns: ${labels.join(", ")}`]] : [];
    setChoices(label, [...several, ...choices], labels.join(", "));
    setChoices(id, choices, chosen("id", "id_column")[0] ?? "");
    const guess = options.sheet ? "Work it out" : `Work it out (${findings.sheets_read.join(", ")})`;
    setChoices(sheet, [["", guess], ...pairs(findings.sheets)], options.sheet ?? "");
    const isTable = columns.length > 0;
    showOnly([
      [sheet, findings.sheets.length > 1],
      [text, isTable],
      [label, isTable && labelled],
      [id, isTable && (stored || kept)],
    ]);
  }
  return { node, show };
}

/** Build the options that few files need, folded away. */
export function rareControls(change) {
  const sets = (option, also) => ({
    onchange: ({ target }) =>
      change({ ...also, [option]: target.type === "checkbox" ? target.checked : target.value }),
  });
  const format = select(TEXT_FORMATS, "", sets("format", ANY_COLUMNS));
  const header = h("input", {
    type: "checkbox",
    checked: true,
    ...sets("header", { ...ANY_COLUMNS, header_row: null }),
  });
  const headerRow = h("input", { type: "number", min: 1, ...sets("header_row", ANY_COLUMNS) });
  const delimiter = select([GUESS, ...Object.entries(DELIMITERS)], "", sets("delimiter", ANY_COLUMNS));
  const dates = select(DATE_ORDERS, "", sets("date_order"));
  const encoding = h("input", { autocapitalize: "none", ...sets("encoding") });
  const separator = h("input", sets("label_separator"));
  const node = h(
    "details",
    h("summary", "More ways to read the file"),
    h(
      "div.columns",
      field("Read it as", format),
      field("Between the columns", delimiter),
      field("Row with the names of the columns", headerRow),
      field("The columns have names", header),
      field("Dates", dates),
      field("Encoding", encoding, "Such as utf-8 or cp1252."),
      field("Between several categories", separator, "Such as ; or |"),
    ),
  );

  function show({ columns, findings, header_row: row }, options, { labelled }) {
    const isPlainText = ["csv", "lines", "text"].includes(findings.format);
    const isGrid = ["csv", "spreadsheet"].includes(findings.format);
    const found = !options.delimiter && DELIMITERS[findings.delimiter];
    delimiter.options[0].text = found ? `Work it out (${found.toLowerCase()})` : "Work it out";
    Object.assign(headerRow, { placeholder: row ?? "", value: options.header_row ?? "" });
    node.hidden = !isPlainText && !columns.length;
    showOnly([
      [format, isPlainText],
      [delimiter, findings.format === "csv"],
      [headerRow, isGrid && header.checked],
      [header, isGrid],
      [dates, columns.length],
      [encoding, !["spreadsheet", "parquet"].includes(findings.format)],
      [separator, labelled && columns.length],
    ]);
  }
  return { node, show };
}
