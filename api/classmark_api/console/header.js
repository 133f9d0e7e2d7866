// The bar at the top of the page, with the project's name and tabs.

import { projectAddress } from "./address.js";
import { fill, h } from "./dom.js";
import { button, tabs } from "./parts/controls.js";
import { signOut } from "./session.js";

export function showHeader({ name, signedIn = true }, pages = [], current = null) {
  const header = fill(
    document.querySelector("header"),
    h(
      "div.bar",
      h("a.brand", { href: "#/" }, h("img", { src: "console/icon.svg", alt: "" }), "classmark"),
      name && h("span.crumb", name),
      signedIn &&
        h("div.account", h("a.button.quiet", { href: "#/api" }, "API"), button("Sign out", signOut, "quiet")),
    ),
    name &&
      tabs(
        "Project",
        pages.filter((page) => page.tab).map((page) => [page.tab, projectAddress(name, page.path)]),
        current && projectAddress(name, current.under ?? current.path),
      ),
  );
  header.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
}
