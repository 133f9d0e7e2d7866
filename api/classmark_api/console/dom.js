// Builds DOM nodes. A string always becomes a text node, so no document can be read as markup.

const SVG_TAGS = new Set(["svg", "line", "path", "polyline", "rect", "text", "title"]);

/** Build an element, as in `h("p.muted", { title: "…" }, "text", node)`. Attributes are optional. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (name === "style") Object.entries(value).forEach((rule) => node.style.setProperty(...rule));
    else if (isPresent(value)) node.setAttribute(name, value === true ? "" : value);
  }
  node.classList.add(...classes);
  return fill(node, children);
}

/** Replace a node's children. Lists are flattened, and null and false are left out. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return node;
}

function isPresent(value) {
  return value !== null && value !== undefined && value !== false;
}

/** Like `fill`, for content that is drawn again while in use. The focus stays with the same `data-key`. */
export function refill(node, ...children) {
  const focused = node.contains(document.activeElement) && document.activeElement;
  const key = focused && focused.closest("[data-key]")?.dataset.key;
  fill(node, children);
  if (!focused) return node;
  const holder = key && node.querySelector(`[data-key="${CSS.escape(key)}"]`);
  const controls = holder ? [holder, ...holder.querySelectorAll("*")] : [];
  const same = controls.find(
    (one) => one.tagName === focused.tagName && one.textContent === focused.textContent,
  );
  node.tabIndex = -1;
  (same ?? node).focus({ preventScroll: true });
  return node;
}
