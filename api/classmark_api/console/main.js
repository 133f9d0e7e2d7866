// Signs in, then shows the page that the address names.

import { currentAddress, projectAddress, takeTicket } from "./address.js";
import { call, Problem, projectApi } from "./api.js";
import { fill, h } from "./dom.js";
import { showHeader } from "./header.js";
import { openPages } from "./pages.js";
import { button, link } from "./parts/controls.js";
import { empty, loading, showOutage } from "./parts/notices.js";
import * as session from "./session.js";
import { signIn } from "./views/sign-in.js";

const main = document.querySelector("main");
const LOADING_AFTER_MILLISECONDS = 200;
let visit = new AbortController();

/** Draw the current page. `arriving` is false for a redraw, which keeps the reader's place. */
async function show(arriving) {
  visit.abort();
  const { signal } = (visit = new AbortController());
  main.ariaBusy = "true";
  const slow = setTimeout(
    () => arriving && !signal.aborted && fill(main, loading()),
    LOADING_AFTER_MILLISECONDS,
  );
  const nodes = await open(signal).catch(failure);
  clearTimeout(slow);
  if (signal.aborted) return;
  fill(main, nodes);
  showOutage(null);
  main.ariaBusy = "false";
  const heading = main.querySelector("h1");
  document.title = [heading.textContent, currentAddress().name, "classmark"].filter(Boolean).join(" · ");
  heading.tabIndex = -1;
  (main.querySelector("[autofocus]") ?? heading).focus({ preventScroll: true });
  if (arriving) scrollTo(0, 0);
}

async function open(signal) {
  const ticket = takeTicket();
  if (ticket) await redeem(ticket);
  if (!session.secret()) await session.borrowFromOtherTabs();
  if (!session.secret()) return askForKey();

  const { name, page, query } = currentAddress();
  const key = await call("GET", "v1/key");
  const context = { key, name, query, signal, reload: () => show(false) };
  context.may = (scope) => session.allows(key, scope);
  if (name) {
    context.api = projectApi(name);
    context.address = (...where) => projectAddress(name, ...where);
    context.project = context.may("teach") ? await context.api.get("") : null;
  }
  signal.throwIfAborted();
  const pages = openPages(context);
  const current = page ? pages.find(({ path }) => path === page) : pages[0];
  showHeader(context, pages, current);
  // For a part of a page that changes the project without drawing the page again.
  context.reread = async () => {
    context.project = await context.api.get("");
    if (!signal.aborted) showHeader(context, openPages(context), current);
  };
  if (current) return current.view(context);
  throw new Problem({ status: 404, detail: "There is no such page, or your key does not reach it." });
}

async function redeem(ticket) {
  try {
    session.remember((await call("POST", "console/sign-in", { body: { ticket } })).secret);
  } catch (error) {
    if (!session.secret()) throw new Problem({ status: 401, detail: error.message });
  }
}

function askForKey(refusal) {
  session.forget();
  showHeader({ signedIn: false });
  return signIn(() => show(true), refusal);
}

function failure(error) {
  if (error.status === 401) return askForKey(error.message);
  if (!(error instanceof Problem) && error.name !== "AbortError") reportError(error);
  const lasting = [403, 404].includes(error.status);
  if (lasting) showHeader({});
  return empty(
    h("h1", lasting ? "Nothing here" : "This page could not be loaded"),
    error.message,
    lasting ? link("All projects", "#/") : button("Try again", () => show(true), "primary"),
  );
}

addEventListener("hashchange", () => {
  document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  show(true);
});
session.handovers.addEventListener("key", () => show(true));
showHeader({ signedIn: false });
show(true);
