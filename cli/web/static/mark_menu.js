// The menu of a clicked mark: only this, exclude, drill down, why, and show the rows.

import {createElement as h, createTable, formatCount} from "./dom.js";
import {createMenu, openDialog, openPopover} from "./overlays.js";
import {createEditItems} from "./query_chips.js";

async function openRowsDialog(store, chart, selection) {
  const loading = h("p.muted", "Loading…");
  const dialog = openDialog(`Rows: ${selection.label}`, loading);
  dialog.classList.add("wide");
  const table = await store.post(`versions/${chart.version}/rows`, {predicates: selection.row_predicates}).catch((error) => {
    dialog.close();
    throw error;
  });
  const prefix = table.row_count > table.rows.length ? `The first ${table.rows.length} of ` : "";
  loading.textContent = prefix + formatCount(table.row_count, "row");
  dialog.append(createTable(table, "Rows"));
}

export async function openMarkMenu(anchor, store, datum, point) {
  const {chart} = store.state;
  const selection = await store.post(`versions/${chart.version}/selection`, {datum});
  const popover = openPopover(anchor, "Mark actions", point);
  if (selection.unavailable) return popover.show(h("p.menu-note", selection.unavailable));
  return popover.show(createMenu(popover, [
    {heading: selection.label},
    ...createEditItems(store, chart, popover, selection.options),
    selection.why && {label: "Why?", onSelect: () => store.ask(selection.why)},
    {label: "Show the rows", onSelect: () => openRowsDialog(store, chart, selection)},
  ]));
}
