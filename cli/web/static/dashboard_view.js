// The pinned charts under their KPI cards. The server applies the shared filters to each chart's query.

import {splitCaptions} from "./chart_spec.js";
import {ChartView} from "./chart_view.js";
import {createElement as h, createIcon, createIconButton, setChildren} from "./dom.js";
import {showColumnMenu, showFilterEditor} from "./filter_editor.js";
import {clearToasts, createForm, openDialog, openMenu, openPopover} from "./overlays.js";
import {createChip} from "./query_chips.js";

const MAX_FILTER_BUTTONS = 4;
const CONCURRENT_TILE_REQUESTS = 3;

function createKpiCard({label, value, change, is_favourable: isFavourable, period}) {
  return h("li.kpi.card", h("span.muted", label, period && `, ${period}`), h("strong", value),
    change && h(`span.change${{true: ".favourable", false: ".unfavourable"}[isFavourable] ?? ""}`, change));
}

class Dashboard {
  #tiles = new Map(); // chart number -> {element, heading, actions, view}
  #dashboard = null;
  #requestCount = 0;
  #heading = h(".page-heading");
  #filterBar = h(".filter-bar", {role: "group", "aria-label": "Filters"});
  #kpis = h("ul.kpis", {"aria-label": "Key figures"});
  #grid = h(".tile-grid");
  #emptyState = h(".empty-state.card", {hidden: true});
  #draggedNumber = null;

  constructor(store, signal) {
    this.store = store;
    this.signal = signal;
    this.element = h(".dashboard-view", h(".column.full", this.#heading, this.#filterBar, this.#kpis, this.#grid, this.#emptyState));
    store.watch("change", () => store.state.revision !== this.#dashboard?.revision && this.#load(), signal);
  }

  /** Fetch and draw the dashboard, after posting `changes` to `path` if there are any. */
  async #load(changes, path = "dashboard") {
    const requestId = ++this.#requestCount;
    if (changes) clearToasts();
    this.element.setAttribute("aria-busy", true);
    try {
      const dashboard = await (changes ? this.store.post(path, changes) : this.store.get("dashboard"));
      if (requestId !== this.#requestCount) return;
      this.#dashboard = dashboard;
      this.#render();
      for (const element of [this.#kpis, ...this.#grid.children]) element.classList.add("stale");
      const pendingTiles = [...dashboard.tiles];
      const drawings = [];
      const fetchTiles = async () => {
        while (pendingTiles.length && requestId === this.#requestCount) {
          const {number} = pendingTiles.shift();
          const tile = await this.store.get(`dashboard/tiles/${number}`);
          if (requestId === this.#requestCount) drawings.push(this.#drawTile(number, tile));
        }
      };
      await Promise.all(Array.from({length: CONCURRENT_TILE_REQUESTS}, fetchTiles));
      await Promise.all(drawings);
      const kpis = requestId === this.#requestCount && await this.store.get("dashboard/kpis");
      if (requestId === this.#requestCount) setChildren(this.#kpis, kpis.map(createKpiCard)).classList.remove("stale");
    } finally {
      if (requestId === this.#requestCount) this.element.setAttribute("aria-busy", false);
    }
  }

  /** Store the filters for which `isReplaced` is false, followed by `added`. */
  #replaceFilters(isReplaced, ...added) {
    const filters = [...this.#dashboard.filters.filter((filter) => !isReplaced(filter)), ...added];
    return this.#load({filters: filters.map(({predicates, chart, selection}) => ({predicates, chart, selection}))});
  }

  #createFilterControls() {
    const {columns, filters} = this.#dashboard;
    const onApply = (predicate, column) => this.#replaceFilters((filter) => filter.column_id === column.id, ...(predicate ? [{predicates: [predicate]}] : []));
    const openEditor = (anchor, column, current) => showFilterEditor(openPopover(anchor, `Filter by ${column.label}`), this.store, column, current, onApply);
    const createFilterChip = (filter, index) => {
      const column = columns.find(({id}) => id === filter.column_id);
      return createChip(filter.label, {
        key: column?.id ?? `selection-${index}`,
        onChange: column && ((anchor) => openEditor(anchor, column, filter.predicates[0])),
        onRemove: () => this.#replaceFilters((other) => other === filter),
      });
    };
    const createButton = (column) => h("button.button", {onclick: (event) => openEditor(event.currentTarget, column, null), "aria-haspopup": "dialog", "data-key": column.id},
      column.editor === "period" && createIcon("calendar"), column.label, createIcon("down"));
    const suggested = columns.filter((column) => column.is_suggested).slice(0, MAX_FILTER_BUTTONS);
    const findFilter = (column) => filters.find((filter) => filter.column_id === column.id);
    const openColumns = (event) => showColumnMenu(openPopover(event.currentTarget, "Add filter"), this.store, columns, onApply);
    return [
      suggested.map((column) => (findFilter(column) ? createFilterChip(findFilter(column)) : createButton(column))),
      filters.filter((filter) => !suggested.some(({id}) => id === filter.column_id)).map(createFilterChip),
      columns.length > suggested.length && h("button.button.quiet", {onclick: openColumns, "aria-label": "Add filter", "data-key": "add-filter"}, createIcon("plus"), "Filter"),
      filters.length > 0 && h("button.button.quiet", {onclick: () => this.#replaceFilters(() => true)}, "Clear all"),
    ];
  }

  #moveTile(number, targetIndex) {
    return this.store.setPins(this.store.state.pins.filter((other) => other !== number).toSpliced(targetIndex, 0, number));
  }

  #createTile(number) {
    const view = new ChartView({signal: this.signal, onSelect: (datum) => this.#load({chart: number, datum}, "dashboard/selection")});
    const ondragstart = () => { this.#draggedNumber = number; };
    const [heading, actions] = [h(".chart-heading"), h(".tile-actions")];
    const header = h("header", {draggable: "true", ondragstart, ondragend: () => { this.#draggedNumber = null; }}, actions, heading);
    const ondrop = () => this.#draggedNumber && this.#moveTile(this.#draggedNumber, this.store.state.pins.indexOf(number));
    return {element: h("section.tile.card", {ondrop, "data-chart": number}, header, view.element), heading, actions, view};
  }

  async #drawTile(number, tile) {
    const {element, heading, view} = this.#tiles.get(number);
    const {title, notes} = tile.spec ? splitCaptions(tile.spec) : {title: tile.title, notes: []};
    setChildren(heading, h("h2", title), notes.map((line) => h("p.muted", line)),
      [tile.note, ...(tile.warnings ?? [])].map((line) => line && h("p.chart-warning", line)));
    await view.show(tile);
    element.classList.remove("stale");
  }

  #placeTile({number, version, title}, index, {length}) {
    if (!this.#tiles.has(number)) this.#tiles.set(number, this.#createTile(number));
    const {element, actions, view} = this.#tiles.get(number);
    const openInChat = async () => {
      await this.store.checkout(version);
      location.hash = `#/${this.store.id}/chat`;
    };
    setChildren(actions,
      createIconButton("left", "Move earlier", () => this.#moveTile(number, index - 1), {disabled: index === 0}),
      createIconButton("right", "Move later", () => this.#moveTile(number, index + 1), {disabled: index === length - 1}),
      createIconButton("edit", "Change in the chat", openInChat),
      createIconButton("close", "Remove from the dashboard", () => this.store.setPins(this.store.state.pins.filter((other) => other !== number))));
    element.setAttribute("aria-label", title);
    if (this.#grid.children[index] !== element) {
      const focused = document.activeElement;
      this.#grid.insertBefore(element, this.#grid.children[index] ?? null);
      focused.focus(); // moving a node drops its focus
    }
    view.setSelection(this.#dashboard.filters.find((filter) => filter.chart === number)?.selection ?? null);
  }

  #openRenameDialog() {
    const submit = async ({title}) => {
      await this.#load({title});
      dialog.close();
    };
    const dialog = openDialog("Rename the dashboard", createForm(submit,
      h("label", "Title, also used for the report and the deck", h("input", {name: "title", value: this.#dashboard.title, maxlength: 200, autofocus: true})),
      h("footer", h("button.button.primary", {type: "submit"}, "Rename"))));
  }

  #render() {
    const {store} = this;
    const {tiles, title} = this.#dashboard;
    const {charts, pins} = store.state;
    const unpinned = charts.filter(({number}) => !pins.includes(number));
    const pinAll = () => store.setPins([...pins, ...unpinned.map(({number}) => number)]);
    const openAddMenu = (event) => openMenu(event.currentTarget, "Add chart", [
      ...unpinned.map((chart) => ({label: chart.title || "Untitled", onSelect: () => store.setPins([...pins, chart.number])})),
      unpinned.length > 1 && {label: "All of these", onSelect: pinAll},
    ]);
    const openDownloads = (event) => openMenu(event.currentTarget, "Download", [["HTML report", ".html"], ["PowerPoint deck", ".pptx"]].map(
      ([label, suffix]) => ({label, detail: suffix, onSelect: () => store.download("dashboard/download", {suffix})})));
    setChildren(this.#heading, h("h1", title), createIconButton("edit", "Rename the dashboard", () => this.#openRenameDialog()), h("span.spacer"),
      tiles.length > 0 && [
        unpinned.length > 0 && h("button.button", {onclick: openAddMenu, "aria-haspopup": "menu", "data-key": "add"}, createIcon("plus"), "Add chart"),
        h("button.button.primary", {onclick: openDownloads, "aria-haspopup": "menu", "data-key": "download"}, createIcon("download"), "Download"),
      ]);
    setChildren(this.#filterBar, tiles.length > 0 && this.#createFilterControls());
    this.#emptyState.hidden = tiles.length > 0;
    setChildren(this.#emptyState, createIcon("pin"), h("h2", "Nothing is pinned yet"),
      h("p.muted", "Pin charts in the chat to see them here together. A click on one then filters the others."),
      h(".button-row",
        charts.length > 0 && h("button.button.primary", {onclick: pinAll}, charts.length > 1 ? `Pin all ${charts.length} charts` : "Pin your chart"),
        h("a.button", {href: `#/${store.id}/chat`}, "Go to the chat")));
    for (const [number, {element}] of this.#tiles) if (!tiles.some((tile) => tile.number === number)) element.remove();
    tiles.forEach((...parameters) => this.#placeTile(...parameters));
  }
}

export function createDashboardView(store, signal) {
  return new Dashboard(store, signal).element;
}
