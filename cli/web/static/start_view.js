// The start page: new data by file, paste or the sample, and the stored projects.

import {getJson, sendJson} from "./api.js";
import {config} from "./config.js";
import {createElement as h, createIcon, createIconButton, formatCount, setChildren} from "./dom.js";
import {acceptDrops, chooseFiles, importFiles} from "./importing.js";
import {confirmAction, createForm, openDialog} from "./overlays.js";

async function createProject(files) {
  const path = files.length ? "projects" : "sample";
  const {id} = await importFiles(files, "", (uploads) => sendJson("POST", path, {uploads}));
  location.hash = `#/${id}/chat`;
}

function createProjectFromCells(text) {
  return createProject([new File([text], text.includes("\t") ? "pasted.tsv" : "pasted.csv")]);
}

function openPasteDialog() {
  const submit = async ({cells}) => {
    await createProjectFromCells(cells);
    dialog.close();
  };
  const dialog = openDialog("Paste cells", createForm(submit,
    h("label", "Copy the cells in your spreadsheet, with their column names, and paste them here.",
      h("textarea.cells", {name: "cells", rows: 10, required: true, autofocus: true, wrap: "off", spellcheck: "false"})),
    h("footer", h("button.button.primary", {type: "submit"}, "Read the cells"))));
}

async function renderProjects(section) {
  const projects = await getJson("projects");
  const deleteProject = (project) => confirmAction(`Delete ${project.name}?`,
    "Its charts, its conversation and chartchat's copy of the data are removed. Your own file is not touched.", "Delete",
    async () => {
      await sendJson("DELETE", `projects/${project.id}`);
      await renderProjects(section);
    });
  const formatTime = (timestamp) => new Date(timestamp).toLocaleString(undefined, {dateStyle: "medium", timeStyle: "short"});
  const createRow = (project) => h("li",
    h("a", {href: `#/${project.id}/chat`},
      createIcon("table"),
      h("span.summary", h("strong", project.name), h("span.muted", project.last_request || "No requests yet")),
      h("span.meta.muted", h("span", formatCount(project.chart_count, "chart")), h("span", formatTime(project.updated)))),
    createIconButton("trash", `Delete ${project.name}`, () => deleteProject(project)));
  setChildren(section, projects.length > 0 && [h("h2", "Your projects"), h("ul.project-list.card", projects.map(createRow))]);
}

export function createStartView(signal) {
  const projects = h("section");
  const dropZone = h(".drop-zone",
    createIcon("upload"),
    h("h2", "Drop a spreadsheet here"),
    h("p.muted", `Excel, CSV, JSON, Parquet or SQLite, up to ${config.max_upload_bytes / 1e9}\u00a0GB. The file stays on this computer.`),
    h(".button-row",
      h("button.button.primary", {onclick: () => chooseFiles(createProject)}, "Choose a file"),
      h("button.button", {onclick: openPasteDialog}, createIcon("paste"), "Paste cells"),
      h("button.button", {onclick: () => createProject([])}, createIcon("table"), "Try the sample")));
  acceptDrops(dropZone, createProject, signal);
  addEventListener("paste", ({clipboardData, target}) => {
    if (target.closest("dialog")) return null;
    const text = clipboardData.getData("text/plain"); // preferred, since Excel also copies a picture of the cells
    if (text.trim().includes("\n")) return createProjectFromCells(text);
    return clipboardData.files.length && createProject([...clipboardData.files]);
  }, {signal});
  renderProjects(projects);
  return h(".start-view", h(".column",
    h("h1", "A spreadsheet and a question"),
    h("p.lead", "Ask in plain words and get the chart, with every number computed from your data."),
    dropZone, projects));
}
