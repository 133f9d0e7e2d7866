// Confirming how a file is read: its first rows, and which columns hold the text and the category.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { field, select } from "./controls.js";
import { table } from "./layout.js";
import { badge, notice } from "./notices.js";

const ROLES = {
  text: "Text",
  html: "Page",
  title: "Title",
  url: "Address",
  labels: "Category",
  date: "Date",
  id: "Id",
};
const DATE_ORDERS = [
  ["", "Work it out"],
  ["dmy", "Day first: 31/12"],
  ["mdy", "Month first: 12/31"],
];

const withoutFlags = (note) => note.replace(/(g)ive --.*/i, "$1o to “More ways to read the file”.");

/** Preview a file and let the user choose its columns. `options` is the query that reads it so. */
export async function columnChooser(file, labelled) {
  const options = { labelled };
  const [choosers, sample] = [h("div.columns"), h("div.stack")];
  let preview, latest;

  async function look() {
    latest = call("POST", "v1/previews", { body: file, query: options });
    await latest.catch(() => {});
    preview = await latest; // the answer to an earlier choice may come last
    const { columns, rows, roles, unclear, notes } = preview;
    const roleOf = (column) => Object.keys(ROLES).find((role) => roles[role]?.includes(column));
    const heading = (column) => [h("bdi", column), roleOf(column) && badge(ROLES[roleOf(column)], "good")];
    const cells = columns.map((column, at) => [
      heading(column),
      (row) => h("span.cell", { dir: "auto" }, row[at]),
    ]);
    fill(
      sample,
      unclear && notice("warn", `${unclear.split(". Its columns")[0]}. Choose above.`),
      notes.map((note) => notice("warn", withoutFlags(note))),
      columns.length > 0 && table("The file's first rows", cells, rows),
    );
  }

  async function change(changed) {
    Object.assign(options, changed);
    try {
      await look();
    } catch (error) {
      fill(sample, notice("bad", error.message));
    }
    if ("header" in changed || "sheet" in changed) showChoosers();
  }

  function showChoosers() {
    const { columns, roles } = preview;
    const tick = (value) => h("input", { type: "checkbox", value, checked: roles.text?.includes(value) });
    const ticks = columns.map(tick);
    const onTick = () => change({ text_column: ticks.filter((box) => box.checked).map((box) => box.value) });
    const onPick = ({ target }) => change({ label_column: target.value, labelled: Boolean(target.value) });
    const names = [["", "None"], ...columns.map((column) => [column, column])];
    fill(
      choosers,
      h(
        "fieldset",
        { onchange: onTick },
        h("legend", "Columns with the text"),
        h(
          "div.row",
          ticks.map((box) => field(box.value, box)),
        ),
      ),
      labelled && field("Column with the category", select(names, roles.labels?.[0], { onchange: onPick })),
    );
  }

  await look();
  showChoosers();
  return {
    node: preview.columns.length ? [choosers, sample, moreOptions(change, labelled)] : [],
    options,
    isClear: () => !preview.unclear,
    lacksLabels: () => preview.columns.length > 0 && !preview.roles.labels,
  };
}

function moreOptions(change, labelled) {
  const otherColumns = { text_column: null, label_column: null };
  const typed = (name, also) => ({ onchange: ({ target }) => change({ ...also, [name]: target.value }) });
  const onHeader = ({ target }) => change({ ...otherColumns, header: target.checked });
  return h(
    "details",
    h("summary", "More ways to read the file"),
    h(
      "div.columns",
      field(
        "The first row names the columns",
        h("input", { type: "checkbox", checked: true, onchange: onHeader }),
      ),
      field("Sheet", h("input", typed("sheet", otherColumns)), "Its name, in a workbook with several."),
      field("Dates", select(DATE_ORDERS, "", typed("date_order"))),
      field("Encoding", h("input", typed("encoding")), "Such as utf-8 or cp1252."),
      labelled && field("Between several categories", h("input", typed("label_separator")), "Such as ; or |"),
    ),
  );
}
