// The current chart's query as chips: its measures, groupings and filters, each changed or removed by a click.

import {createElement as h, createIcon, createIconButton} from "./dom.js";
import {showColumnMenu, showFilterEditor} from "./filter_editor.js";
import {createMenu, openPopover} from "./overlays.js";

const GROUPS = {measure: "Show", dimension: "by", filter: "where"};
const NOUNS = {measure: "measure", dimension: "grouping", filter: "filter"};

export function createChip(label, {onChange, onRemove, key}) {
  return h("span.chip",
    onChange ? h("button.chip-label", {onclick: (event) => onChange(event.currentTarget), title: label, "aria-haspopup": "dialog", "data-key": key}, label) : h("span.chip-label", label),
    onRemove && createIconButton("close", `Remove ${label}`, onRemove, {"data-key": `remove-${key}`}));
}

/** Return menu items that apply the server's `options`. An option with its own `options` opens a submenu. */
export function createEditItems(store, chart, popover, options) {
  return options.map((option) => ({
    heading: option.heading,
    label: option.label,
    isChecked: option.is_current,
    opensSubmenu: Boolean(option.options),
    onSelect: () => (option.options
      ? popover.show(createMenu(popover, [{heading: option.label}, ...createEditItems(store, chart, popover, option.options)]))
      : store.applyEdits(chart, option)),
  }));
}

/** Open the editor for `chip`, or for a new chip of `role` if it is null. */
async function openChipEditor(anchor, store, role, chip) {
  const {chart} = store.state;
  const popover = openPopover(anchor, `${chip ? "Change" : "Add"} ${NOUNS[role]}`);
  if (role !== "filter" || chip?.is_limit) {
    const options = await store.get(`versions/${chart.version}/options`, {role: chip?.is_limit ? "limit" : role, ...(chip && {index: chip.index})});
    return popover.show(createMenu(popover, createEditItems(store, chart, popover, options)));
  }
  const columns = await store.get(`versions/${chart.version}/columns`);
  const onApply = (predicate, column) => {
    const edits = [...(chip?.removal.edits ?? []), ...(predicate ? [{type: "AddFilter", predicate}] : [])];
    return edits.length && store.applyEdits(chart, {edits, summary: `${predicate ? "Filter by" : "Remove the filter on"} ${column.label}`});
  };
  const column = columns.find(({id}) => id === chip?.column_id);
  return column ? showFilterEditor(popover, store, column, chip.predicate, onApply) : showColumnMenu(popover, store, columns, onApply);
}

export function createQueryChips(store) {
  const {chart} = store.state;
  if (!chart.chips) return h("p.muted", "A custom chart: describe changes in the chat.");
  return Object.entries(GROUPS).map(([role, word]) => {
    const chips = chart.chips.filter((chip) => chip.role === role).map((chip, position) => createChip(chip.label, {
      key: `${role}-${position}`,
      onChange: (anchor) => openChipEditor(anchor, store, role, chip),
      onRemove: chip.removal && (() => store.applyEdits(chart, chip.removal)),
    }));
    const addLabel = `Add ${NOUNS[role]}`;
    const onclick = (event) => openChipEditor(event.currentTarget, store, role, null);
    return h(`.chip-group.${role}`, {role: "group", "aria-label": `${NOUNS[role]}s`},
      chips.length > 0 && h("span.muted", word), chips,
      h("button.chip-add", {onclick, "aria-label": addLabel, title: addLabel, "data-key": `add-${role}`}, createIcon("plus"), !chips.length && NOUNS[role]));
  });
}
