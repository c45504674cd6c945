// Element construction. Strings become text nodes, so a cell or a reply is never parsed as HTML.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const ICON_PATHS = {
  logo: "M6 19v-6M12 19V5M18 19v-9",
  upload: "M12 16V4M7 9l5-5 5 5M4 16v3a1 1 0 0 0 1 1h14a1 1 0 0 0 1-1v-3",
  download: "M12 4v12M7 11l5 5 5-5M4 17v2a1 1 0 0 0 1 1h14a1 1 0 0 0 1-1v-2",
  paste: "M9 3h6v4H9zM9 5H6a1 1 0 0 0-1 1v14a1 1 0 0 0 1 1h12a1 1 0 0 0 1-1V6a1 1 0 0 0-1-1h-3",
  table: "M4 5h16v14H4zM4 10h16M10 10v9",
  undo: "M9 14 4 9l5-5M4 9h10a6 6 0 0 1 0 12h-3",
  redo: "m15 14 5-5-5-5M20 9H10a6 6 0 0 0 0 12h3",
  pin: "M12 16v6M8 3h8l-1 7 3 3v3H6v-3l3-3z",
  trash: "M4 7h16M10 3h4M6 7l1 13h10l1-13M10 11v5M14 11v5",
  close: "M6 6l12 12M18 6 6 18",
  plus: "M12 5v14M5 12h14",
  check: "m5 12 5 5 9-10",
  down: "m6 9 6 6 6-6",
  left: "m15 6-6 6 6 6",
  right: "m9 6 6 6-6 6",
  send: "M12 19V5M6 11l6-6 6 6",
  stop: "M7 7h10v10H7z",
  sun: "M12 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8M12 2v2M12 20v2M2 12h2M20 12h2M5 5l1.5 1.5M17.5 17.5 19 19M5 19l1.5-1.5M17.5 6.5 19 5",
  moon: "M20 14.5A8 8 0 0 1 9.5 4 8 8 0 1 0 20 14.5",
  model: "M7 7h10v10H7zM10 3v4M14 3v4M10 17v4M14 17v4M3 10h4M3 14h4M17 10h4M17 14h4",
  calendar: "M4 6h16v14H4zM4 11h16M8 3v5M16 3v5",
  refresh: "M20 5v5h-5M4 19v-5h5M19 10a7.5 7.5 0 0 0-13.5-2M5 14a7.5 7.5 0 0 0 13.5 2",
  edit: "M4 20h4L19 9l-4-4L4 16zM13 7l4 4",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
};

/** Return a `selector` ("tag.class.class") element. `attributes` may hold `on*` listeners and may be omitted. */
export function createElement(selector, ...content) {
  const [tag, ...classNames] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classNames);
  if (tag === "button") element.type = "button";
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("aria-") && value != null) element.setAttribute(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return setChildren(element, content);
}

/**
 * Replace the children of `parent`, skipping false, null and empty values.
 * If the focused element had a `data-key`, the new element with that key gets the focus.
 */
export function setChildren(parent, ...children) {
  const focusKey = parent.contains(document.activeElement) ? document.activeElement.dataset.key : null;
  parent.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  if (focusKey) parent.querySelector(`[data-key="${CSS.escape(focusKey)}"]`)?.focus({preventScroll: true});
  return parent;
}

export function createIcon(name) {
  const icon = document.createElementNS(SVG_NAMESPACE, "svg");
  icon.setAttribute("viewBox", "0 0 24 24");
  icon.setAttribute("class", "icon");
  icon.setAttribute("aria-hidden", "true");
  icon.appendChild(document.createElementNS(SVG_NAMESPACE, "path")).setAttribute("d", ICON_PATHS[name]);
  return icon;
}

export function createIconButton(iconName, label, onclick, attributes = {}) {
  const shared = {"aria-label": label, title: label, "data-key": iconName, onclick};
  return createElement("button.icon-button", {...shared, ...attributes}, createIcon(iconName));
}

/** Return a scrollable table of `{columns, rows, numeric}`, where `numeric` flags the right-aligned columns. */
export function createTable({columns, rows, numeric}, label) {
  const createCells = (tag, values) => values.map((value, index) => createElement(tag + (numeric[index] ? ".numeric" : ""), value));
  return createElement(".table-scroll", {tabindex: 0, role: "region", "aria-label": label},
    createElement("table",
      createElement("thead", createElement("tr", createCells("th", columns))),
      createElement("tbody", rows.map((row) => createElement("tr", createCells("td", row))))));
}

export function formatCount(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Move the focus among `elements` if `event` is one of `[previousKey, nextKey]`, Home or End. Return the new element. */
export function moveFocus(event, elements, [previousKey, nextKey]) {
  const index = elements.indexOf(document.activeElement);
  const target = {[previousKey]: Math.max(index, 0) - 1, [nextKey]: index + 1, Home: 0, End: -1}[event.key];
  if (target === undefined || !elements.length || (event.target.matches("input") && !event.key.startsWith("Arrow"))) return null;
  event.preventDefault();
  const element = elements.at(target % elements.length);
  element.focus();
  return element;
}
