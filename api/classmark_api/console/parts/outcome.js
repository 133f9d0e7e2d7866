// A training's or an analysis's status in plain words.

import { badge } from "./notices.js";

const OUTCOMES = {
  queued: ["Waiting", "info"],
  running: ["Running", "info"],
  done: ["Done", "good"],
  promoted: ["Promoted", "good"],
  rejected: ["Rejected", "warn"],
  failed: ["Failed", "bad"],
  skipped: ["Nothing new", ""],
};

export const outcomeBadge = ({ status }) => badge(...OUTCOMES[status]);

export const isFinished = ({ status }) => status !== "queued" && status !== "running";
