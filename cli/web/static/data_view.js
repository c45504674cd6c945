// The tables as they were read: their rows, columns, notes and open questions, and the ways to correct them.

import {config} from "./config.js";
import {createElement as h, createIcon, createTable, formatCount, setChildren} from "./dom.js";
import {acceptDrops, chooseFiles, importFiles} from "./importing.js";
import {createForm, openDialog} from "./overlays.js";

export function createQuestions(store) {
  const createAnswer = ({label, correction}) => h("button.button", {onclick: () => store.runJob("corrections", correction)}, label);
  return store.state.questions.map(({text, answers}) => h(".notice.warning", h("p", text), h(".button-row", answers.map(createAnswer))));
}

/** Call `render(tables)` now and whenever the project's data changes. */
function watchTables(store, render, signal, isNeeded = () => true) {
  let renderedKey = null;
  store.watch("change", async () => {
    const key = store.state.data_key;
    if (key === renderedKey || !isNeeded()) return;
    renderedKey = key;
    const tables = await store.get("tables");
    if (key === renderedKey) render(tables);
  }, signal);
}

function describeTableSize(table) {
  const sampleNote = table.row_count > table.sample.rows.length ? `, first ${table.sample.rows.length} shown` : "";
  return `${formatCount(table.columns.length, "column")}, ${formatCount(table.row_count, "row")}${sampleNote}`;
}

export function createTablePreview(store, signal) {
  const preview = h("section.table-preview.card", {"aria-label": "The table as read"});
  const render = (tables) => setChildren(preview, tables.map((table) => h("section",
    h("header", h("h2", table.title), h("span.muted", describeTableSize(table)), h("span.spacer"), h("a", {href: `#/${store.id}/data`}, "Check the reading")),
    createTable(table.sample, table.title))));
  watchTables(store, render, signal, () => !store.state.chart);
  return preview;
}

function openCorrectionDialog(store, table) {
  const createSelect = (label, name, options) => h("label", label,
    h("select", {name}, Object.entries({"": "As detected", ...options}).map(([value, text]) => h("option", {value}, text))));
  const submit = async (fields) => {
    await store.runJob("corrections", {table: table.name, ...Object.fromEntries(Object.entries(fields).filter(([, value]) => value))});
    dialog.close();
  };
  const dialog = openDialog(`Correct the reading of ${table.title}`, createForm(submit,
    h(".field-row",
      h("label", "Row with the column names", h("input", {name: "header_row", type: "number", min: 1, placeholder: "As detected"})),
      h("label", "Cell range", h("input", {name: "cells", placeholder: "B3:F40"}))),
    h(".field-row",
      createSelect("Dates", "date_order", {dmy: "Day first", mdy: "Month first", ymd: "Year first"}),
      createSelect("Decimal mark", "decimal", {".": "Point: 1,234.5", ",": "Comma: 1.234,5"})),
    h("label", "Text encoding", h("input", {name: "encoding", placeholder: "windows-1250"})),
    h("footer", h("button.button.primary", {type: "submit"}, "Read again"))));
}

function createTableCard(store, table) {
  const createKindSelect = (column) => {
    const onchange = ({target}) => store.runJob("corrections", {table: table.name, column: column.id, kind: target.value}).catch((error) => {
      target.value = column.kind;
      throw error;
    });
    return h("select", {"aria-label": `Kind of ${column.name}`, onchange, "data-key": `${table.name}.${column.id}`},
      config.column_kinds.map((kind) => h("option", {selected: kind === column.kind}, kind)));
  };
  const columns = {
    columns: ["Column", "Kind", "Values", "Missing"],
    numeric: [false, false, false, true],
    rows: table.columns.map((column) => [h("strong", column.name), createKindSelect(column), column.summary, column.missing ? column.missing.toLocaleString("en") : ""]),
  };
  return h("section.table-card.card",
    h("header", h("h2", table.title), h("span.muted", describeTableSize(table)), h("span.spacer"),
      h("button.button", {onclick: () => openCorrectionDialog(store, table)}, createIcon("edit"), "Correct the reading")),
    table.notes.length > 0 && h(".notice", h("strong", "Set aside or assumed"), h("ul.notes", table.notes.map((note) => h("li", note)))),
    createTable(columns, `Columns of ${table.title}`), h("h3.section-label", "First rows"), createTable(table.sample, table.title));
}

export function createDataView(store, signal) {
  const [questions, cards] = [h(""), h(".table-cards")];
  const sendFiles = (path) => (files) => importFiles(files, `projects/${store.id}/`, (uploads) => store.runJob(path, {uploads}));
  const view = h(".data-view", h(".column.wide",
    h(".page-heading", h("h1", "Data"), h("span.spacer"),
      h("button.button", {onclick: () => chooseFiles(sendFiles("sources"))}, createIcon("plus"), "Add a file"),
      h("button.button", {onclick: () => chooseFiles(sendFiles("refresh"), {multiple: false})}, createIcon("refresh"), "Replace with a newer file")),
    questions, cards));
  acceptDrops(view, sendFiles("sources"), signal);
  store.watch("change", () => setChildren(questions, createQuestions(store)), signal);
  watchTables(store, (tables) => setChildren(cards, tables.map((table) => createTableCard(store, table))), signal);
  return view;
}
