// Creates a project with its first documents, in such a way that a failed attempt can be made again.

import { go, projectAddress } from "../address.js";
import { call, Problem, projectApi } from "../api.js";
import { sum } from "../format.js";
import { train } from "./labelling.js";
import { reportImport } from "./scheme-editing.js";
import { sendDocuments } from "./sending.js";

// The name of the project that this tab has begun to create. It outlasts a reload.
const UNFINISHED = "unfinished project";

const findProject = async (name) =>
  (await call("GET", "v1/projects")).projects.find((project) => project.name === name);

/** Make sure that the name is free, or is that of this tab's own unfinished project, which then goes on. */
export async function checkName(name) {
  await dropUnfinished(name);
  const same = await findProject(name);
  if (same && (name !== sessionStorage.getItem(UNFINISHED) || same.model !== null))
    throw new Problem({ detail: `There is already a project called ${name}.`, field: "project" });
}

/** Make the project, let `prepare` give it its categories, then send its documents and train it. */
export async function createProject(name, settings, prepare, request) {
  const api = projectApi(name);
  const address = (...where) => projectAddress(name, ...where);
  sessionStorage.setItem(UNFINISHED, name);
  try {
    const { capabilities } = await api.put("", settings);
    const imported = await prepare?.(api);
    if (imported?.notes.length) await reportImport(imported);
    if (request) await sendDocuments(api, capabilities, request);
    if (capabilities.trains) await train({ api, address });
    else go(address("stories"));
  } catch (error) {
    await dropUnfinished(name).catch(() => {}); // without a network, the next attempt does it
    throw error;
  }
  sessionStorage.removeItem(UNFINISHED);
}

/** Delete what an attempt has left, unless that has documents or a model. */
async function dropUnfinished(name) {
  if (name !== sessionStorage.getItem(UNFINISHED)) return;
  const left = await findProject(name);
  if (left && (left.model !== null || sum(Object.values(left.documents)))) return;
  if (left) await projectApi(name).remove("");
  sessionStorage.removeItem(UNFINISHED);
}
