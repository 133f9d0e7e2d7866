// The preview of a file: its first rows, what all its rows amount to, and the controls for reading it.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { count, number } from "../format.js";
import { columnControls, rareControls } from "./columns.js";
import { enterApplies } from "./controls.js";
import { table } from "./layout.js";
import { badge, notice, working } from "./notices.js";
import { outcomeList, problemList } from "./tally.js";

const SHORT_CELL = 12;
const ROLES = {
  text: "Text",
  html: "Page",
  title: "Title",
  url: "Address",
  labels: "Category",
  date: "Date",
  id: "Id",
};

/** The readers' messages name the command's options. */
const withoutFlags = (message) =>
  message
    .replace(/ To read one, give --sheet\.$/, "")
    .replace(/(g)ive --.*/i, "$1o to “More ways to read the file”.")
    .replace(/ with --encoding/, " under “More ways to read the file”");

/**
 * Preview a file, and let the user change how it is read. Rejects if it cannot be read at all.
 *
 * `purpose` says whether the rows are `labelled`, and whether they are `stored` or only sorted, and then
 * perhaps `kept`. With its project's `api`, the preview also says what they would do to what is stored.
 */
export async function filePreview(file, purpose) {
  const options = {};
  const controls = [columnControls(change), rareControls(change)];
  const sample = h("div.stack", { "aria-live": "polite" });
  let latest;

  const query = () => ({ ...options, ...(!purpose.labelled && { labelled: false, label_column: null }) });

  async function read() {
    const asked = query();
    const preview = await call("POST", "v1/previews", { body: file, query: asked });
    const trial = { ...asked, dry_run: true, on_id_clash: "replace" };
    const isReadable = preview.total > preview.unreadable;
    return [preview, isReadable && (await purpose.api?.post("documents", file, trial))];
  }

  async function look() {
    const mine = (latest = read());
    const [preview, forecast] = await mine;
    if (mine !== latest) return; // the answer to an earlier choice may come last
    controls.forEach(({ show }) => show(preview, options, purpose));
    fill(sample, describe(preview, forecast, purpose));
  }

  async function change(changed) {
    Object.assign(options, changed);
    fill(sample, working(`Reading ${file.name}…`), [...sample.querySelectorAll(".scroll")]);
    const looking = look();
    const mine = latest;
    await looking.catch(
      (error) => mine === latest && fill(sample, notice("bad", withoutFlags(error.message))),
    );
  }

  /** Return the options that read the file as it is shown, and its preview. Throws if it gives nothing. */
  async function confirm() {
    await latest.catch(() => change({})); // the service may have been away
    const [preview] = await latest;
    if (preview.unclear) throw new Error("Choose the columns first.");
    if (preview.total === preview.unreadable)
      throw new Error(`${file.name} has no documents that can be read.`);
    return { options: query(), preview };
  }

  await look();
  const node = h(
    "div.stack.preview",
    { onkeydown: enterApplies },
    controls[0].node,
    sample,
    controls[1].node,
  );
  return { node, confirm, refresh: () => change({}) };
}

function describe(preview, forecast, purpose) {
  const { columns, rows, roles, unclear, notes } = preview;
  const roleOf = (column) => Object.keys(ROLES).find((role) => roles[role]?.includes(column));
  const heading = (column) => [h("bdi", column), roleOf(column) && badge(ROLES[roleOf(column)], "good")];
  const cells = columns.map((column, at) => [
    heading(column),
    (row) => h("span.cell", { dir: "auto", class: row[at]?.length <= SHORT_CELL && "short" }, row[at]),
  ]);
  return [
    unclear && notice("warn", `${unclear.split(". Its columns")[0]}. Choose above.`),
    notes.map((note) => notice("warn", withoutFlags(note))),
    rows.length > 0 && table("The file's first rows", cells, rows),
    !rows.length && preview.examples.length > 0 && exampleTable(preview),
    !unclear && totals(preview, forecast, purpose),
  ];
}

function exampleTable({ examples, labelled }) {
  const cell = (at) => (example) => h("span.cell", { dir: "auto" }, example[at]);
  const columns = [["Document", cell(0)], labelled > 0 && ["Category", cell(1)]];
  return table("The file's first documents", columns.filter(Boolean), examples);
}

function totals({ columns, total, repeats, unreadable, problems, labelled }, forecast, purpose) {
  if (!total) return notice("bad", "This file holds no documents.");
  const refused = forecast ? forecast.errors.map(({ message }) => message) : problems;
  const leftOut = forecast ? refused.length : unreadable;
  const tally = forecast ? forecast.tally : { new: total - repeats - unreadable, repeats };
  const withLabels = purpose.labelled ? `, ${number(labelled)} of them with a category` : "";
  const summary = `${count(leftOut, "row")} ${purpose.stored ? "will be left out" : "cannot be sorted"}`;
  return [
    h("p", h("strong", `${count(total, columns.length ? "row" : "document")} in the file`), `${withLabels}.`),
    purpose.stored && tally.new < total && outcomeList({ ...tally, left_out: leftOut }),
    leftOut > 0 &&
      h("details", h("summary", `Why ${summary}`), h("div", problemList(refused.map(withoutFlags), leftOut))),
  ];
}
