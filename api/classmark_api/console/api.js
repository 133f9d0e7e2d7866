// Calls to the public API. Paths are relative, so the console also works under a proxy's prefix.

import { queryString } from "./address.js";
import { showOutage } from "./parts/notices.js";
import { secret } from "./session.js";

/** An error answer from the API. */
export class Problem extends Error {
  constructor({ status, code, detail, field }) {
    super(detail);
    Object.assign(this, { status, code, field });
  }
}

/** Tell whether an error means that the service is away or busy, so that a later attempt may work. */
export const isOutage = ({ code, status }) => code === "unreachable" || [429, 503].includes(status);

const HANGING_MILLISECONDS = 15_000;
const UNREACHABLE = {
  code: "unreachable",
  detail: "The service does not answer. Check that it is running, and that you are online.",
};

/** Send a request and return its JSON, or `asFile` a blob. `body` is sent as JSON, or as an upload. */
export async function call(method, path, { query, body, asFile } = {}) {
  const headers = secret() ? { Authorization: `Bearer ${secret()}` } : {};
  let content;
  if (body instanceof File) {
    content = new FormData();
    content.append("file", body);
  } else if (body) {
    content = JSON.stringify(body);
    headers["Content-Type"] = "application/json";
  }
  let response, answer;
  try {
    response = await fetch(path + queryString(query), { method, headers, body: content, cache: "no-store" });
    answer = await (asFile && response.ok ? response.blob() : response.json());
  } catch {
    throw new Problem({ ...UNREACHABLE, status: response?.status });
  }
  if (!response.ok) throw new Problem(answer);
  return asFile ? Object.assign(answer, { headers: response.headers }) : answer;
}

/** Return request functions whose paths are relative to one project. */
export function projectApi(name) {
  const path = (part) => `v1/projects/${encodeURIComponent(name)}${part && `/${part}`}`;
  const sending = (method) => (part, body, query) => call(method, path(part), { body, query });
  return {
    get: (part, query) => call("GET", path(part), { query }),
    download: (part, query) => call("GET", path(part), { query, asFile: true }),
    remove: (part, query) => call("DELETE", path(part), { query }),
    post: sending("POST"),
    put: sending("PUT"),
    patch: sending("PATCH"),
  };
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Repeat `step` until it returns true or the view is left. While it fails or hangs, the page says that it is
 * out of date, and `onStale` is called.
 */
export async function poll(signal, milliseconds, step, onStale = () => {}) {
  function stale(cause) {
    if (signal.aborted) return;
    showOutage(cause);
    onStale();
  }
  for (await pause(milliseconds); !signal.aborted; await pause(milliseconds)) {
    if (document.hidden) continue;
    const hanging = setTimeout(() => stale(UNREACHABLE.detail), HANGING_MILLISECONDS);
    try {
      const isDone = await step();
      showOutage(null);
      if (isDone) return;
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      stale(error.message);
    } finally {
      clearTimeout(hanging);
    }
  }
}
