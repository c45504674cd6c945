// Draws a chart with Vega, keeps it fitted to its element, and makes its marks reachable by pointer and keyboard.

import {adaptSpec, isResizable, splitCaptions} from "./chart_spec.js";
import {createElement as h, setChildren} from "./dom.js";

const MIN_SCALE = 0.62; // below this a label is under 8 pixels high, so the chart scrolls instead
const MAX_POINTER_DISTANCE = 36;
const THUMBNAIL_SIZE = {width: 280, height: 160, isThumbnail: true};
const SERIES_MARKS = new Set(["line", "area", "trail"]);
// `ast` interprets expressions, which Vega would otherwise compile with the `Function` that the page's policy forbids.
const EMBED_OPTIONS = {mode: "vega-lite", renderer: "svg", ast: true, actions: false, defaultStyle: false, tooltip: false, hover: false};

const tooltip = document.getElementById("tooltip");
const vegaLoaded = import("../vega.js");

function hasOverlappingLabels(container) {
  return [...container.querySelectorAll(".role-axis-label")].some((axis) => {
    const labels = [...axis.children].filter((label) => label.getAttribute("opacity") !== "0" && label.textContent && !label.__data__.angle);
    const boxes = labels.map((label) => label.getBoundingClientRect());
    return boxes.some((box, index) => index > 0 && Math.abs(box.top - boxes[0].top) < 2 && box.left < boxes[index - 1].right + 3 && box.right > boxes[index - 1].left);
  });
}

/** Vega fits a chart in one pass, which can leave the last digits of a value label outside its width. */
function measureWidthWithLabels(svg) {
  const {left} = svg.getBoundingClientRect();
  const labelEnds = [...svg.querySelectorAll(".role-mark text")].map((label) => label.getBoundingClientRect().right - left + 2);
  return Math.ceil(labelEnds.reduce((a, b) => Math.max(a, b), svg.width.baseVal.value));
}

/** Return one `{node, item}` for each drawn datum. A line or an area is one node with an item for each point. */
function listMarks(container) {
  return [...container.querySelectorAll(".role-mark > :is(path, text, line)")].flatMap((node) => {
    const items = SERIES_MARKS.has(node.__data__.mark.marktype) ? node.__data__.mark.items : [node.__data__];
    return items.filter((item) => item.defined !== false).map((item) => ({node, item}));
  });
}

function getMarkPoint({node, item}) {
  if (SERIES_MARKS.has(item.mark.marktype)) return new DOMPoint(item.x, item.y).matrixTransform(node.getScreenCTM());
  const box = node.getBoundingClientRect();
  return {x: box.left + box.width / 2, y: box.top + box.height / 2};
}

/** Return the scalar fields of a mark's datum, with dates as epoch milliseconds. */
function serializeDatum(datum) {
  const entries = Object.entries(datum).map(([name, value]) => [name, value instanceof Date ? value.getTime() : value]);
  return Object.fromEntries(entries.filter(([, value]) => value === null || typeof value !== "object"));
}

export class ChartView {
  #chart = null;
  #drawnKey = null;
  #embedded = null;
  #queue = Promise.resolve();
  #marks = [];
  #activeMark = null;
  #selection = null;
  #cursor = h(".mark-cursor", {hidden: true});
  #announcement = h(".visually-hidden", {"aria-live": "polite"});

  /** `onSelect(datum, point)` is called when a mark is clicked or chosen with Enter. */
  constructor({signal, onSelect = null, isThumbnail = false}) {
    this.isThumbnail = isThumbnail;
    this.onSelect = onSelect;
    this.element = isThumbnail ? h(".thumbnail", {"aria-hidden": "true"}) : h(".chart", {tabindex: 0, role: "application"});
    const observer = isThumbnail
      ? new IntersectionObserver((entries) => entries.at(-1).isIntersecting && this.#scheduleDraw())
      : new ResizeObserver(() => this.#scheduleDraw());
    observer.observe(this.element);
    addEventListener("schemechange", () => this.#scheduleDraw(), {signal});
    signal.addEventListener("abort", () => {
      observer.disconnect();
      this.#embedded?.finalize();
      tooltip.hidden = true;
    });
    if (!isThumbnail) this.#addInputListeners();
  }

  /** Draw `chart`: `{title, spec}`, `{error}`, or for a thumbnail a function that fetches one when it is visible. */
  show(chart) {
    this.#chart = chart;
    return this.#scheduleDraw();
  }

  /** Dim the marks whose datum differs from `selection` in any field, or none if it is null. */
  setSelection(selection) {
    this.#selection = selection;
    for (const {node, item} of this.#marks.filter((mark) => !SERIES_MARKS.has(mark.item.mark.marktype))) {
      const datum = serializeDatum(item.datum);
      node.classList.toggle("dimmed", Object.entries(selection ?? {}).some(([name, value]) => name in datum && datum[name] !== value));
    }
  }

  #scheduleDraw() {
    this.#queue = this.#queue.then(() => this.#draw()).catch((error) => this.#showMessage(`The chart cannot be drawn: ${error.message}`));
    return this.#queue;
  }

  #showMessage(message) {
    this.#drawnKey = null;
    this.#marks = [];
    setChildren(this.element, h("p.empty-note", message));
  }

  async #draw() {
    if (!this.#chart || !this.element.offsetWidth) return;
    if (typeof this.#chart === "function") this.#chart = await this.#chart();
    if (this.#chart.error) return this.#showMessage(this.#chart.error);
    const {plot: spec, title} = splitCaptions(this.#chart.spec);
    const size = this.isThumbnail ? THUMBNAIL_SIZE : {width: this.element.clientWidth, height: this.element.offsetHeight};
    const adapted = adaptSpec(spec, size);
    const key = JSON.stringify([adapted, size]);
    if (key === this.#drawnKey) return;
    await vegaLoaded;
    const container = h(".drawing.pending"); // laid out but invisible, so that the old chart stays until this one is ready
    this.element.append(container);
    let embedded = await vegaEmbed(container, adapted, EMBED_OPTIONS);
    if (!this.isThumbnail && isResizable(spec) && hasOverlappingLabels(container)) {
      embedded.finalize();
      embedded = await vegaEmbed(container, adaptSpec(spec, {...size, rotateLabels: true}), EMBED_OPTIONS);
    }
    const svg = container.querySelector("svg");
    const [width, height] = [measureWidthWithLabels(svg), svg.height.baseVal.value];
    svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    svg.setAttribute("width", width);
    const fitScale = Math.min(size.width / width, isResizable(spec) ? 1 : size.height / height, 1.25);
    if (!this.isThumbnail) svg.style.width = `${width * Math.max(fitScale, container.querySelector(".mark-shape") ? 0 : MIN_SCALE)}px`;
    this.#embedded?.finalize();
    [this.#embedded, this.#drawnKey, this.#marks] = [embedded, key, listMarks(container)];
    container.classList.toggle("scaled", !isResizable(spec));
    container.classList.remove("pending");
    this.element.replaceChildren(container, this.#cursor, this.#announcement);
    this.element.setAttribute("aria-label", `${title}. Arrow keys move between marks, and Enter selects one.`);
    this.#activateMark(null);
    this.setSelection(this.#selection);
  }

  #findMarkAt({target, clientX, clientY}) {
    const hit = this.#marks.find(({node, item}) => node === target && !SERIES_MARKS.has(item.mark.marktype));
    if (hit) return hit;
    const series = this.#marks.filter(({node}) => node === target);
    const candidates = series.length ? series : this.#marks.filter(({item}) => SERIES_MARKS.has(item.mark.marktype));
    let [nearest, minDistance] = [null, series.length ? Infinity : MAX_POINTER_DISTANCE];
    for (const mark of candidates) {
      const {x, y} = getMarkPoint(mark);
      const distance = Math.hypot(x - clientX, series.length ? 0 : y - clientY);
      if (distance < minDistance) [nearest, minDistance] = [mark, distance];
    }
    return nearest;
  }

  #activateMark(mark, point = mark && getMarkPoint(mark)) {
    this.#activeMark?.node.classList.remove("active");
    this.#activeMark = mark;
    const isSeries = mark && SERIES_MARKS.has(mark.item.mark.marktype);
    const content = mark?.item.tooltip;
    this.element.classList.toggle("has-active-mark", Boolean(mark));
    this.#cursor.hidden = !isSeries;
    tooltip.hidden = !content;
    if (isSeries) {
      const {x, y} = getMarkPoint(mark);
      Object.assign(this.#cursor.style, {left: `${x}px`, top: `${y}px`});
    } else {
      mark?.node.classList.add("active");
    }
    if (!content) return;
    const rows = typeof content === "object" ? Object.entries(content) : [["", content]];
    setChildren(tooltip, rows.map(([name, value]) => [h("span.muted", name), h("strong", String(value))]));
    tooltip.style.left = `${Math.max(8, Math.min(point.x + 14, innerWidth - tooltip.offsetWidth - 8))}px`;
    tooltip.style.top = `${Math.max(8, point.y - tooltip.offsetHeight - 12)}px`;
  }

  #selectMark(mark, point) {
    tooltip.hidden = true;
    return mark && this.onSelect?.(serializeDatum(mark.item.datum), point);
  }

  #handleKey(event) {
    const step = {ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1}[event.key];
    if (event.key === "Enter" && this.#activeMark) {
      event.preventDefault();
      return this.#selectMark(this.#activeMark, getMarkPoint(this.#activeMark));
    }
    if (!step || !this.#marks.length) return null;
    event.preventDefault();
    const described = this.#marks.filter(({item}) => item.tooltip); // leaves out decoration, such as a base map
    const marks = described.length ? described : this.#marks;
    const primary = (marks.find(({item}) => !["text", "rule"].includes(item.mark.marktype)) ?? marks[0]).item.mark.marktype;
    const placed = marks.filter(({item}) => item.mark.marktype === primary).map((mark) => ({mark, ...getMarkPoint(mark)}));
    const [major, minor] = event.key === "ArrowUp" || event.key === "ArrowDown" ? "yx" : "xy";
    const ordered = placed.sort((a, b) => a[major] - b[major] || a[minor] - b[minor]).map(({mark}) => mark);
    const index = ordered.indexOf(this.#activeMark);
    this.#activateMark(ordered.at(index < 0 ? Math.min(step, 0) : (index + step) % ordered.length));
    this.#announcement.textContent = [...tooltip.children].map((part) => part.textContent).join(" ");
    return null;
  }

  #addInputListeners() {
    const getPoint = (event) => ({x: event.clientX, y: event.clientY});
    this.element.addEventListener("pointermove", (event) => this.#activateMark(this.#findMarkAt(event), getPoint(event)));
    this.element.addEventListener("click", (event) => this.#selectMark(this.#findMarkAt(event), getPoint(event)));
    this.element.addEventListener("keydown", (event) => this.#handleKey(event));
    for (const type of ["pointerleave", "blur"]) this.element.addEventListener(type, () => this.#activateMark(null));
  }
}
