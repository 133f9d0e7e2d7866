// Labelling a review queue from the keyboard.

import { pause } from "../api.js";
import { fill, h } from "../dom.js";
import { count, number } from "../format.js";
import { button, link } from "./controls.js";
import { labelPicker } from "./label-picker.js";
import { card } from "./layout.js";
import { empty, notice, toast, working } from "./notices.js";
import { documentView } from "./document-view.js";
import { saveLabels } from "./labelling.js";

export const QUEUE_SIZE = 200;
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
    tab: "Possibly mislabelled",
    question: (labels) => `Is it really ${labels.join(", ")}?`,
    finished: [
      "No labels to check",
      "Labels that the model strongly disagrees with appear here after a training.",
    ],
  },
};

/** Shows one document at a time. The next appears at once, while the label is still being saved. */
export class ReviewQueue {
  node = h("div.stack.desk", { tabindex: -1, autofocus: true });
  handled = []; // each with its item and, unless it was skipped, the promise of its batch
  picker = null;

  constructor(context, scheme, which, first) {
    Object.assign(this, { context, scheme, which, waiting: first[which] });
    addEventListener("keydown", (event) => this.onKey(event), { signal: context.signal });
    if (this.waiting.length || !first.refreshing) this.show();
    else this.refill();
  }

  onKey(event) {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    if (key === "Escape") this.node.focus();
    if (target.matches("input") || (key === "Enter" && target.matches("a, button"))) return;
    const shortcut = this.node.querySelector(`[aria-keyshortcuts="${CSS.escape(key.toLowerCase())}"]`);
    shortcut?.click();
    if (shortcut || this.picker?.press(key)) event.preventDefault();
  }

  decide(labels) {
    const item = this.waiting.shift();
    const entry = { item, batch: labels && saveLabels(this.context.api, { id: item.document.id, labels }) };
    entry.batch?.catch((error) => {
      toast(`That label was not saved. ${error.message}`);
      this.putBack(entry);
    });
    this.handled.push(entry);
    this.scheme.labels = [...new Set([...this.scheme.labels, ...(labels ?? [])])];
    if (this.waiting.length) this.show();
    else this.refill();
  }

  async undo() {
    const entry = this.handled.findLast(({ undoing }) => !undoing);
    if (!entry) return;
    entry.undoing = true;
    try {
      if (entry.batch) await this.context.api.remove("documents", { batch: await entry.batch });
      this.putBack(entry);
    } finally {
      entry.undoing = false;
    }
  }

  putBack(entry) {
    this.handled = this.handled.filter((other) => other !== entry);
    this.waiting.unshift(entry.item);
    this.show();
  }

  async refill() {
    const { api, signal } = this.context;
    this.present(null, h("div.empty", working("Looking for the documents most worth your time…")));
    try {
      let queues;
      do {
        await pause(queues ? 250 : 0); // a crowded service does not wait
        queues = await api.get("review", { limit: QUEUE_SIZE, wait: 10 });
      } while (queues.refreshing && !signal.aborted);
      const seen = new Set(
        [...this.handled.map(({ item }) => item), ...this.waiting].map((item) => item.document.id),
      );
      this.waiting.push(...queues[this.which].filter((item) => !seen.has(item.document.id)));
      this.show();
    } catch (error) {
      this.present(
        null,
        notice("bad", error.message),
        h(
          "div",
          button("Try again", () => this.refill()),
        ),
      );
    }
  }

  show() {
    const { question, finished } = QUEUES[this.which];
    if (!this.waiting.length)
      return this.present(
        null,
        empty(...finished, link("Browse the documents", this.context.address("documents"))),
      );
    const [{ document: stored, scores }] = this.waiting;
    const current = stored.labels ?? [];
    const picker = labelPicker(this.scheme, { scores, current, numbered: true }, (labels) =>
      this.decide(labels),
    );
    const explanation = `${number(this.waiting.length)} in the queue`;
    const choosing = card({ title: question(current), explanation }, picker.node);
    this.present(
      picker,
      h("div.halves.wide-first", h("section.card", { "aria-live": "polite" }, documentView(stored)), choosing),
    );
  }

  present(picker, ...content) {
    const labelled = this.handled.filter(({ batch }) => batch).length;
    const controls = [
      picker && shortcutButton("Skip", "s", () => this.decide(null)),
      this.handled.length > 0 && shortcutButton("Undo", "u", () => this.undo()),
      picker && h("span.hint.keys", h("kbd", "/"), "types another category"),
      h("span.when", { role: "status" }, `${count(labelled, "label")} given`),
    ];
    this.picker = picker;
    fill(this.node, h("div.row.toolbar", controls), content).focus({ preventScroll: true });
  }
}

function shortcutButton(label, key, action) {
  const node = button([label, h("kbd", key.toUpperCase())], action);
  node.ariaKeyShortcuts = key;
  return node;
}
