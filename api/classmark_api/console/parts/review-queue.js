// Labelling a review queue from the keyboard.

import { poll } from "../api.js";
import { fill, h } from "../dom.js";
import { count, number } from "../format.js";
import { link } from "./controls.js";
import { labellers } from "./document-list.js";
import { documentView } from "./document-view.js";
import { isCutShort, wholeDocument } from "./excerpts.js";
import { labelPicker, refreshScheme } from "./label-picker.js";
import { saveLabels } from "./labelling.js";
import { card } from "./layout.js";
import { empty, notice, toast, working } from "./notices.js";
import { pressShortcut, shortcutButton } from "./shortcuts.js";

const RESERVED = 10; // documents at a time
const MAX_RESERVED = 200;
const MAX_SKIPPED = 1000;
const RENEWAL_MILLISECONDS = 5000;
const WAIT_SECONDS = 10;
export const QUEUES = {
  to_label: {
    tab: "To label",
    question: () => "Where does this belong?",
    finished: [
      "Nothing to label",
      "As documents are sorted, those that would teach the model most gather here.",
    ],
  },
  to_check: {
    tab: "To check",
    question: (labels) => `Is it really ${labels.join(", ")}?`,
    finished: [
      "No labels to check",
      "Labels that the model strongly disagrees with appear here after a training.",
    ],
  },
};

/** Name this tab as a reviewer, since several people may share one key. */
function reviewer() {
  sessionStorage.reviewer ??= crypto.getRandomValues(new Uint32Array(2)).join("-");
  return sessionStorage.reviewer;
}

const idOf = (item) => item.document.id;

/**
 * Shows one document at a time, from those that the service has reserved for this reviewer.
 * A key takes effect on the page at once, and only a key changes the document that is shown.
 */
export class ReviewQueue {
  node = h("div.stack.desk", { tabindex: -1, autofocus: true });
  size = h("span");
  given = h("span.when", { role: "status" });
  waiting = []; // the first is shown
  handled = []; // each with its item and, unless it was skipped, its labels and at last their batch
  returned = new Set(); // items that were put back, which the service may not offer yet
  writes = Promise.resolve(); // saving and undoing, in the order of the presses
  reply = { refreshing: true }; // to the last reservation
  picker = null;

  constructor(context, scheme, which) {
    Object.assign(this, { context, scheme, which });
  }

  async start() {
    const { signal } = this.context;
    addEventListener("keydown", (event) => this.onKey(event), { signal });
    signal.addEventListener("abort", () => this.giveBack());
    await this.reserve({ wait: 3 });
    poll(signal, RENEWAL_MILLISECONDS, () => this.renew());
    return this.node;
  }

  onKey(event) {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || target.closest("dialog")) return;
    if (key === "Escape") this.node.focus();
    if (target.matches("input") || (key === "Enter" && target.matches("a, button"))) return;
    if (pressShortcut(this.node, key) || this.picker?.press(key)) event.preventDefault();
  }

  /** Label the document that is shown, or without `labels` skip it. */
  decide(labels) {
    const entry = { item: this.waiting.shift(), labels };
    this.returned.delete(entry.item);
    this.handled.push(entry);
    if (labels) {
      this.scheme.labels = [...new Set([...this.scheme.labels, ...labels])];
      this.writes = this.writes.then(() => this.save(entry));
    }
    if (!this.waiting.length) this.reply.refreshing = true;
    this.show();
    if (this.waiting.length < RESERVED / 2) this.renew();
  }

  async save(entry) {
    try {
      entry.batch = await saveLabels(this.context.api, [entry.item.document], entry.labels);
      if (!entry.batch) entry.labels = null;
    } catch (error) {
      toast(`That label was not saved, so the document will come again. ${error.message}`);
      if (this.handled.includes(entry)) this.putBack(entry, 1);
    }
    this.update();
  }

  undo() {
    const entry = this.handled.at(-1);
    this.putBack(entry, 0);
    this.show();
    this.writes = this.writes
      .then(() => entry.batch && this.context.api.remove("documents", { batch: entry.batch }))
      .catch((error) => toast(`That label was not undone. ${error.message}`));
  }

  putBack(entry, place) {
    this.handled = this.handled.filter((other) => other !== entry);
    this.waiting.splice(place, 0, entry.item);
    this.returned.add(entry.item);
  }

  /** Reserve again, one request at a time. While there is a document to show, a failure can wait. */
  async renew() {
    if (this.renewing) return;
    this.renewing = true;
    try {
      let asked;
      do {
        asked = this.handled.at(-1);
        await this.writes;
        await Promise.all([this.reserve(), refreshScheme(this.context.api, this.scheme)]);
      } while (!this.waiting.length && asked !== this.handled.at(-1)); // the keys were quicker
    } catch (error) {
      if (!this.waiting.length) this.present(null, notice("bad", `${error.message} Trying again…`));
    } finally {
      this.renewing = false;
    }
  }

  /** Replace the documents to come, which colleagues' labels or a training may have changed. */
  async reserve({ wait = this.waiting.length ? 0 : WAIT_SECONDS } = {}) {
    const { api, signal } = this.context;
    signal.throwIfAborted();
    const skipped = this.handled.filter(({ labels }) => !labels).map(({ item }) => idOf(item));
    this.reply = await api.post("review", {
      reviewer: reviewer(),
      queue: this.which,
      limit: Math.min(Math.max(RESERVED, this.waiting.length), MAX_RESERVED),
      skip: skipped.slice(-MAX_SKIPPED),
      refresh: !this.waiting.length,
      wait,
    });
    const kept = this.waiting.filter((item, place) => !place || this.returned.has(item));
    const known = new Set([...kept, ...this.handled.map(({ item }) => item)].map(idOf));
    this.waiting = [...kept, ...this.reply.items.filter((item) => !known.has(idOf(item)))];
    this.update();
  }

  giveBack() {
    const nothing = { reviewer: reviewer(), limit: 0, refresh: false };
    this.writes.then(() => this.context.api.post("review", nothing)).catch(() => {}); // they lapse anyway
  }

  /** Bring the page up to date, but leave the document that is shown and the choices made for it. */
  update() {
    if (this.picker) this.showCounts();
    else this.show();
  }

  show() {
    if (!this.waiting.length) return this.present(null, this.nothingToShow());
    const { api } = this.context;
    const [{ document: stored, scores }] = this.waiting;
    const current = stored.labels ?? [];
    const picker = labelPicker(this.scheme, { scores, current, numbered: true }, (labels) =>
      this.decide(labels),
    );
    const fetchText =
      isCutShort(stored) && (async () => ((await wholeDocument(api, stored.id)) ?? stored).text);
    const reading = h(
      "section.card",
      { "aria-live": "polite" },
      documentView(stored, { fetchText, shortcut: "r" }),
    );
    const title = QUEUES[this.which].question(current);
    const choosing = card({ title, explanation: this.size }, labellers(stored), picker.node);
    this.present(picker, h("div.halves.wide-first", reading, choosing));
  }

  nothingToShow() {
    const { refreshing, with_others } = this.reply;
    if (refreshing) return h("div.empty", working("Looking for the documents most worth your time…"));
    const words = with_others
      ? ["Your colleagues have the rest", "Documents that they leave will appear here."]
      : QUEUES[this.which].finished;
    return empty(...words, link("Browse the documents", this.context.address("documents")));
  }

  showCounts() {
    const { remaining = 0, with_others } = this.reply;
    const others = with_others ? `, and ${number(with_others)} with colleagues` : "";
    fill(this.size, `${number(this.waiting.length + remaining)} in the queue${others}`);
    fill(this.given, `${count(this.handled.filter(({ labels }) => labels).length, "label")} given`);
  }

  present(picker, content) {
    const controls = [
      picker && shortcutButton("Skip", "s", () => this.decide(null)),
      this.handled.length > 0 && shortcutButton("Undo", "u", () => this.undo()),
      picker && h("span.hint.keys", h("kbd", "/"), "types another category"),
      this.given,
    ];
    const takesFocus = picker || this.node.contains(document.activeElement);
    this.picker = picker;
    this.showCounts();
    fill(this.node, h("div.row.toolbar", controls), content);
    if (takesFocus) this.node.focus({ preventScroll: true });
  }
}
