// A scheme as a tree. Each branch is fetched when it is opened, a page at a time.

import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { nameOf, SEPARATOR } from "./category-search.js";
import { button } from "./controls.js";
import { badge, notice, toast } from "./notices.js";

const PAGE = 100;

/** Fetch a page of the categories directly below `parent`, which is "" for the top level. */
export const fetchBranch = (api, parent, after) =>
  api.get(`categories?${new URLSearchParams({ parent, limit: PAGE, ...(after && { after }) })}`);

export class CategoryTree {
  /** `actions` draws a category's buttons. `opened` holds the labels of the open branches, and their further pages. */
  constructor({ api, address }, actions, opened) {
    Object.assign(this, { api, address, actions, opened });
  }

  /** Draw a branch from its first page. */
  branch(parent, { categories, next }, page = 1) {
    const items = categories.map((category) => this.item(category));
    const nextPage = `${parent}\n${page + 1}`;
    const extend = async () => {
      const following = [
        ...this.branch(parent, await fetchBranch(this.api, parent, next), page + 1).children,
      ];
      last.replaceWith(...following);
      this.opened.add(nextPage);
      return following[0];
    };
    const more = async () => (await extend())?.querySelector("a").focus();
    const last = next && h("li.more", button("Show more", more, "quiet"));
    if (next && this.opened.has(nextPage)) extend().catch((error) => toast(error.message));
    return h("ul.tree", items, last);
  }

  /** Draw the categories that a search found, each under its whole path. */
  matches(categories) {
    return h(
      "ul.tree",
      categories.map((category) => this.item(category, true)),
    );
  }

  item(category, withPath = false) {
    const { label, id, description, aliases = [], documents, children } = category;
    const [below, name] = [h("div"), nameOf(label)];
    const details = [description, aliases.length && `Also: ${aliases.join(", ")}`].filter(Boolean);
    const words = h(
      "div.words",
      withPath && label.includes(SEPARATOR) && h("bdi.muted", label.slice(0, -name.length)),
      h("a", { href: this.address("documents", { label }), dir: "auto" }, name),
      id && Object.assign(badge(`id ${id.split(/[/#]/).at(-1) || id}`), { title: id }),
      details.length > 0 && h("p.hint.cell", { dir: "auto" }, details.join(" · ")),
    );
    const sizes = [documents && count(documents, "document"), children && `${children} below`];
    return h(
      "li",
      h(
        "div.node",
        children ? this.expander(label, below) : h("span.expander"),
        words,
        h("div.row", h("span.when", sizes.filter(Boolean).join(", ")), this.actions(category)),
      ),
      below,
    );
  }

  expander(label, below) {
    const show = async (open) => {
      node.ariaExpanded = open;
      if (open) this.opened.add(label);
      else this.opened.delete(label);
      try {
        const page = open && (await fetchBranch(this.api, label));
        fill(below, page && this.opened.has(label) && this.branch(label, page));
      } catch (error) {
        fill(below, notice("bad", error.message));
      }
    };
    const node = h("button.expander", {
      type: "button",
      "aria-label": `Below ${label}`,
      onclick: () => show(node.ariaExpanded !== "true"),
    });
    show(this.opened.has(label));
    return node;
  }
}
