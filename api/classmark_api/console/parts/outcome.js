// A training's status in plain words.

import { badge } from "./notices.js";

const OUTCOMES = {
  queued: ["Waiting", "info"],
  running: ["Training", "info"],
  promoted: ["Promoted", "good"],
  rejected: ["Rejected", "warn"],
  failed: ["Failed", "bad"],
  skipped: ["Nothing new", ""],
};

export const outcomeBadge = ({ status }) => badge(...OUTCOMES[status]);

export const isFinished = ({ status }) => status !== "queued" && status !== "running";
