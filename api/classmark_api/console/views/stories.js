// The Stories page, which lists the running stories and keeps the list fresh.

import { poll } from "../api.js";
import { fill, h } from "../dom.js";
import { number } from "../format.js";
import { measured } from "../parts/charts.js";
import { link } from "../parts/controls.js";
import { pageHead, table } from "../parts/layout.js";
import { empty } from "../parts/notices.js";
import { firstOf } from "../parts/paging.js";

const SHOWN = 30;
const REFRESH_MILLISECONDS = 3000;

export async function stories({ api, address, may, signal }) {
  const place = h("div");
  let shown;

  async function refresh() {
    const running = (await api.get("clusters")).clusters;
    if (JSON.stringify(running) === shown) return;
    shown = JSON.stringify(running);
    const columns = [
      ["Story", ({ id, name }) => h("a", { href: address("documents", { cluster: id }), dir: "auto" }, name)],
      ["In the last hour", ({ recent }) => measured(recent / (running[0].recent || 1), `+${number(recent)}`)],
      ["Articles", ({ size }) => number(size)],
    ];
    const feeds = may("admin") && link("Follow a feed", address("settings"));
    fill(
      place,
      running.length
        ? h(
            "section.card",
            firstOf(running, SHOWN, (some) => table("Running stories", columns, some)),
          )
        : empty(
            "No stories yet",
            "They form here as articles arrive.",
            link("Add articles", address("add"), "primary"),
            feeds,
          ),
    );
  }

  await refresh();
  poll(signal, REFRESH_MILLISECONDS, () => (place.matches(":focus-within") ? null : refresh()));
  return [pageHead("Stories", "Articles about the same event, fastest growing first."), place];
}
