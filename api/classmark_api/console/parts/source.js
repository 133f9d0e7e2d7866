// Choosing new documents, as a dropped file or pasted addresses, and sending them.

import { fill, h } from "../dom.js";
import { count, lines, number } from "../format.js";
import { columnChooser } from "./columns.js";
import { button, field } from "./controls.js";
import { openDialog } from "./dialog.js";
import { isWebAddress } from "./excerpts.js";
import { notice, working } from "./notices.js";

const REQUEST_BYTES = 64 * 2 ** 20;
const REFUSALS_SHOWN = 20;
const TOO_LARGE =
  "The console takes up to 10,000 documents and 64 MiB at a time. Split the file, or load all of it " +
  "in a terminal with “classmark train PROJECT FILE” (for stories, “classmark assign”).";

/** Build the drop zone and the box for addresses. `onFile` is told the name of each file that is chosen. */
export function documentSource({ labelled, onFile = () => {} }) {
  const node = h("div.stack");
  const example = labelled ? "https://example.org/match-report  sport" : "https://example.org/article";
  const pasted = h("textarea", { rows: 3, placeholder: example, spellcheck: "false" });
  let chosen = null;

  function offer(failure) {
    chosen = null;
    const hint = labelled ? "One a line, followed by its category." : "One a line.";
    fill(node, dropZone(choose), failure, field("Or paste web addresses", pasted, hint));
  }

  async function choose(file) {
    fill(node, working(`Reading ${file.name}…`));
    try {
      if (file.size > REQUEST_BYTES) throw new Error(TOO_LARGE);
      chosen = { file, columns: await columnChooser(file, labelled) };
    } catch (error) {
      return offer(notice("bad", error.message));
    }
    const another = button("Choose another file", () => offer(), "quiet");
    fill(node, h("div.head", h("h3", { dir: "auto" }, file.name), another), chosen.columns.node);
    another.focus({ preventScroll: true });
    onFile(file.name);
  }

  /** Return the body and the query to send, or null if nothing was given. */
  function request() {
    if (chosen && !chosen.columns.isClear()) throw new Error("Choose the columns first.");
    if (chosen) return [chosen.file, chosen.columns.options];
    const documents = lines(pasted.value).map((line) => addressed(line, labelled));
    return documents.length ? [{ documents }] : null;
  }

  offer();
  return {
    node,
    request,
    lacksLabels: () =>
      chosen ? chosen.columns.lacksLabels() : !request()?.[0].documents.some((one) => one.labels),
    choose,
    file: () => chosen?.file,
  };
}

/** Store documents to train on, or submit them as a job to a project that does not train. */
export async function sendDocuments(api, capabilities, [body, query]) {
  let answer;
  try {
    answer = await api.post(capabilities.trains ? "documents" : "jobs", body, query);
  } catch (error) {
    if (error.code === "id_clash")
      return sendDocuments(api, capabilities, [body, { ...query, on_id_clash: await askAboutIds() }]);
    throw error.status === 413 ? new Error(TOO_LARGE) : error;
  }
  if (answer.errors?.length) await showRefusals(answer);
}

/** Ask what to do with a file whose ids belong to other documents. Closing the dialog adds nothing. */
async function askAboutIds() {
  let choice;
  await openDialog("These ids are already in use", (close) => {
    const choose = (chosen) => () => {
      choice = chosen;
      close();
    };
    return [
      h(
        "p",
        "Stored documents have the same ids as this file, but unrelated texts. That happens when two files " +
          "both number their rows from 1. Keep both, and this file's documents get new ids.",
      ),
      h(
        "div.row",
        button("Keep both", choose("keep"), "primary"),
        button("Replace the stored ones", choose("replace"), "danger"),
      ),
    ];
  });
  if (!choice) throw new Error("Nothing was added.");
  return choice;
}

function showRefusals({ errors, created, updated, unchanged }) {
  const stored = created + updated + unchanged;
  if (!stored) throw new Error(`No document could be read. ${errors[0].message}`);
  const refusal = ({ index, message }) => h("li", `Document ${number(index + 1)}: ${message}`);
  return openDialog(`${count(errors.length, "document")} left out`, (close) => [
    h(
      "p",
      `${count(stored, "document")} came through. Mend the rest and add the file again: nothing is stored twice.`,
    ),
    h("ul.bullets", errors.slice(0, REFUSALS_SHOWN).map(refusal)),
    h("div.row", button("Continue", close, "primary")),
  ]);
}

function addressed(line, labelled) {
  const [, url, label] = /^(\S+)\s*(.*)$/.exec(line);
  if (!isWebAddress(url)) throw new Error(`“${line.slice(0, 80)}” does not start with a web address.`);
  return labelled && label ? { url, labels: [label] } : { url };
}

function dropZone(choose) {
  const take = ([file]) => file && choose(file);
  const hover = (over) => (event) => {
    event.preventDefault();
    zone.classList.toggle("over", over);
    if (event.type === "drop") take(event.dataTransfer.files);
  };
  const zone = h(
    "label.drop",
    { ondragover: hover(true), ondragleave: hover(false), ondrop: hover(false) },
    h("input.unseen", { type: "file", onchange: ({ target }) => take(target.files) }),
    h("strong", "Drop a file here, or choose one"),
    h("span.muted", "A spreadsheet, CSV, JSON, or a zip of pages"),
  );
  return zone;
}
