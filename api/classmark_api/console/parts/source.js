// Choosing new documents, as a dropped file or pasted addresses.

import { fill, h } from "../dom.js";
import { lines } from "../format.js";
import { button, field } from "./controls.js";
import { isWebAddress } from "./excerpts.js";
import { filePreview } from "./file-preview.js";
import { notice, working } from "./notices.js";

const UPLOAD_MEBIBYTES = 64;

/**
 * Build a drop zone, which gives way to the chosen file's preview. See `filePreview` for `purpose`.
 *
 * `otherwise` is shown while no file is chosen, and `onFile` is told the name of each file that is.
 */
export function fileSource(purpose, { otherwise, onFile = () => {} } = {}) {
  const [node, status] = [h("div.stack"), h("div")];
  let reading;

  function offer(failure) {
    reading = null;
    fill(status);
    fill(node, dropZone(choose), failure, otherwise);
  }

  async function choose(picked) {
    fill(node, working(`Reading ${picked.name}…`));
    try {
      const { preview } = await (reading = read(picked, purpose));
      const another = button("Choose another file", () => offer(), "quiet");
      fill(node, h("div.head", h("h3", { dir: "auto" }, picked.name), another), preview.node, status);
      another.focus({ preventScroll: true });
      onFile(picked.name);
    } catch (error) {
      offer(notice("bad", error.message));
    }
  }

  /** Say that the file is being sent until `sending` settles, and pass its outcome on. */
  function whileSending(sending) {
    fill(status, working("Sending the file…"));
    return sending.finally(() => fill(status));
  }

  /** Show a notice under the file, until it is sent again or another is chosen. */
  const tell = (words) => fill(status, words);

  /** Return the file as `body`, with its `options` and its `preview`, or null if none is chosen. */
  async function request() {
    const chosen = await reading;
    return chosen && { body: chosen.file, whileSending, tell, ...(await chosen.preview.confirm()) };
  }

  offer();
  return {
    node,
    request,
    refresh: () =>
      reading?.then(
        ({ preview }) => preview.refresh(),
        () => {},
      ),
  };
}

/** Build the drop zone with a box for addresses. `setLabelled` changes whether categories are read. */
export function documentSource({ labelled, api, onFile }) {
  const purpose = { labelled, stored: true, api };
  const pasted = h("textarea", { rows: 3, spellcheck: "false" });
  const otherwise = field("Or paste web addresses", pasted, "One a line.");
  const source = fileSource(purpose, { otherwise, onFile });

  function setLabelled(wanted) {
    const hasChanged = wanted !== purpose.labelled;
    purpose.labelled = wanted;
    pasted.placeholder = wanted ? "https://example.org/match-report  sport" : "https://example.org/article";
    fill(otherwise.querySelector(".hint"), wanted ? "One a line, followed by its category." : "One a line.");
    if (hasChanged) source.refresh();
  }

  /** Return what to send, and whether any of it `hasLabels`, or null if nothing was given. */
  async function request() {
    const upload = await source.request();
    if (upload) return { ...upload, hasLabels: upload.preview.labelled > 0 };
    const documents = lines(pasted.value).map((line) => addressed(line, purpose.labelled));
    return documents.length ? { body: { documents }, hasLabels: documents.some((one) => one.labels) } : null;
  }

  setLabelled(labelled);
  return { node: source.node, request, setLabelled };
}

async function read(picked, purpose) {
  if (!picked.size) throw new Error(`${picked.name} is empty.`);
  if (picked.size > UPLOAD_MEBIBYTES * 2 ** 20) {
    const command = purpose.stored ? "train PROJECT FILE" : "assign PROJECT FILE -o OUTPUT";
    throw new Error(
      `The console takes files of up to ${UPLOAD_MEBIBYTES} MiB. Split ${picked.name}, or give all of it ` +
        `to “classmark ${command}” in a terminal.`,
    );
  }
  // The file is sent several times, and a browser refuses to read one that has been saved again meanwhile.
  const file = new File([await picked.arrayBuffer()], picked.name);
  return { file, preview: await filePreview(file, purpose) };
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
