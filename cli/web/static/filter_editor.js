// Editors that build a query predicate for one column: a list of values, a period or a numeric range.

import {createElement as h, setChildren} from "./dom.js";
import {createForm, createMenu} from "./overlays.js";

const PERIOD_PRESETS = [
  ["Last 30 days", {unit: "day", count: 30}],
  ["Last 3 months", {unit: "month", count: 3}],
  ["Last 12 months", {unit: "month", count: 12}],
  ["Year to date", {unit: "year", to_date: true}],
];
const MAX_YEAR_PRESETS = 4;

function createFooter(apply) {
  return h("footer", h("button.button.quiet", {onclick: () => apply(null)}, "Clear"), h("button.button.primary", {type: "submit"}, "Apply"));
}

async function createValueEditor(store, column, current, apply) {
  const isExclusion = current?.type === "Not";
  const inner = isExclusion ? current.operand : current;
  const selected = new Set(inner?.type === "InSet" ? inner.values : []);
  const list = h(".value-list");
  const search = h("input", {type: "search", placeholder: `Search ${column.label}`, "aria-label": `Search ${column.label}`, oninput: showValues});
  async function showValues() {
    const text = search.value;
    const {values, is_truncated: isTruncated} = await store.get(`versions/${column.version}/values`, {column: column.id, search: text});
    if (text !== search.value) return;
    const createOption = ({value, label, count}) => h("label.check",
      h("input", {type: "checkbox", checked: selected.has(value), onchange: ({target}) => selected[target.checked ? "add" : "delete"](value)}),
      h("span.label", label), h("span.detail", count.toLocaleString("en")));
    setChildren(list, values.map(createOption), !values.length && h("p.menu-heading", "Nothing matches"), isTruncated && h("p.menu-heading", "Search to find the others"));
  }
  await showValues();
  const submit = ({exclude}) => {
    const predicate = {type: "InSet", operand: {type: "ColumnRef", id: column.id}, values: [...selected]};
    return apply(!selected.size ? null : exclude ? {type: "Not", operand: predicate} : predicate);
  };
  return createForm(submit, search, list,
    h("label.check.divided", h("input", {type: "checkbox", name: "exclude", checked: isExclusion}), "Exclude these instead"), createFooter(apply));
}

/** Return the first or last day of a period such as "2024", "2024-Q1" or "2024-03", for a date input. */
function getBoundaryDate(period, isLast) {
  const [, year, quarter, month, day] = period?.match(/^(\d{4})(?:-Q(\d)|-(\d\d)(?:-(\d\d))?)?/) ?? [];
  if (!year || day) return period?.slice(0, 10);
  const [firstMonth, monthCount] = quarter ? [quarter * 3 - 3, 3] : month ? [month - 1, 1] : [0, 12];
  return new Date(Date.UTC(year, firstMonth + (isLast ? monthCount : 0), isLast ? 0 : 1)).toISOString().slice(0, 10);
}

function createPeriodEditor(column, current, apply) {
  const isYear = typeof column.low === "number";
  const applyPeriod = (period) => apply({type: "InPeriod", operand: {type: "ColumnRef", id: column.id}, period});
  const [firstYear, lastYear] = [parseInt(column.low), parseInt(column.high)];
  const years = Array.from({length: Math.min(lastYear - firstYear + 1, MAX_YEAR_PRESETS)}, (_, index) => String(lastYear - index));
  const presets = [
    ...(isYear ? [] : PERIOD_PRESETS.map(([label, period]) => [label, {type: "RelativePeriod", ...period}])),
    ...years.map((year) => [year, {type: "AbsolutePeriod", first: year, last: year}]),
  ];
  const createInput = (label, name, fallback) => {
    const period = String(current?.period?.[name] ?? fallback);
    return h("label", label, h("input", {name, type: isYear ? "number" : "date", value: isYear ? parseInt(period) : getBoundaryDate(period, name === "last")}));
  };
  const submit = ({first, last}) => {
    if (first && last && first > last) throw new Error("The start is after the end.");
    return first || last ? applyPeriod({type: "AbsolutePeriod", first: first || null, last: last || null}) : apply(null);
  };
  return createForm(submit,
    h(".presets", presets.map(([label, period]) => h("button.button", {onclick: () => applyPeriod(period)}, label))),
    h(".field-row", createInput("From", "first", column.low), createInput("To", "last", column.high)), createFooter(apply));
}

function createRangeEditor(column, current, apply) {
  const operand = {type: "ColumnRef", id: column.id};
  const getBound = (sign) => (current?.operator?.startsWith(sign) ? current.right.value : null);
  const createInput = (label, name, value) => h("label", label, h("input", {name, value, type: "number", step: "any", placeholder: column[name]}));
  const submit = ({low, high}) => {
    if (low && high && Number(low) > Number(high)) throw new Error("The lower bound is above the upper one.");
    if (low && high) return apply({type: "Between", operand, low: Number(low), high: Number(high)});
    return apply(low || high ? {type: "Comparison", left: operand, operator: low ? ">=" : "<=", right: {type: "Constant", value: Number(low || high)}} : null);
  };
  return createForm(submit,
    h(".field-row", createInput("At least", "low", current?.low ?? getBound(">")), createInput("At most", "high", current?.high ?? getBound("<"))), createFooter(apply));
}

/** Show the editor of `column` in `popover`, starting from the predicate `current`. `onApply` gets null to clear it. */
export async function showFilterEditor(popover, store, column, current, onApply) {
  const apply = (predicate) => {
    popover.close();
    onApply(predicate, column); // not awaited: the form is gone, so an error must become a toast
  };
  const editor = column.editor === "values"
    ? await createValueEditor(store, column, current, apply)
    : (column.editor === "period" ? createPeriodEditor : createRangeEditor)(column, current, apply);
  popover.show(h(".filter-editor", h("p.menu-heading", column.label), editor));
}

export function showColumnMenu(popover, store, columns, onApply) {
  const createItem = (column) => ({label: column.label, opensSubmenu: true, onSelect: () => showFilterEditor(popover, store, column, null, onApply)});
  popover.show(createMenu(popover, [{heading: "Filter by"}, ...columns.map(createItem)]));
}
