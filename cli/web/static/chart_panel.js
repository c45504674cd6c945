// The current chart with its toolbar, its query chips and its tabs.

import {splitCaptions} from "./chart_spec.js";
import {ChartView} from "./chart_view.js";
import {config} from "./config.js";
import {createElement as h, createIcon, createIconButton, createTable, formatCount, moveFocus, setChildren} from "./dom.js";
import {openMarkMenu} from "./mark_menu.js";
import {confirmAction, openMenu, showToast} from "./overlays.js";
import {createQueryChips} from "./query_chips.js";

function createCodeBlock(code, label) {
  const copy = async () => {
    await navigator.clipboard.writeText(code);
    showToast("Copied.");
  };
  return h(".code-block", h("pre", {tabindex: 0, role: "region", "aria-label": label}, code), createIconButton("copy", `Copy the ${label}`, copy));
}

async function createNumbersTab(store) {
  const table = await store.get(`versions/${store.state.chart.version}/numbers`);
  return [createTable(table, "Numbers"), table.is_truncated && h("p.muted", `The first ${formatCount(table.rows.length, "row")}. The CSV download has them all.`)];
}

async function createSourceTab(store, name, label) {
  return createCodeBlock((await store.get(`versions/${store.state.chart.version}/${name}`)).text, label);
}

async function createTraceTab(store) {
  const {calls, usage} = await store.get("trace");
  const createCall = (call) => h("details.call",
    h("summary", h("strong", call.name), h("span.muted", call.summary), call.error && h("span.failed", "failed")),
    h("pre", call.request), h("pre", call.reply), call.error && h("pre.failed", call.error));
  return h(".scroll", calls.length ? calls.map(createCall) : h("p.empty-note", "The last turn made no calls."), h("p.muted", `The whole project: ${usage}`));
}

async function createHistoryTab(store, signal, onChosen) {
  const createVersion = ({version, parent, summary, is_branch: isBranch}) => {
    const thumbnail = new ChartView({isThumbnail: true, signal});
    thumbnail.show(() => store.get(`versions/${version}`));
    const onclick = async () => {
      await store.checkout(version);
      onChosen();
    };
    return h("li", h("button.version", {onclick, "aria-current": version === store.state.chart.version},
      thumbnail.element, h("strong", summary), h("span.muted", `Version ${version}${isBranch ? `, from ${parent}` : ""}`)));
  };
  return h("ol.history.scroll", (await store.get("history")).map(createVersion));
}

function openDownloadMenu(anchor, store) {
  const {chart, charts} = store.state;
  const download = (parameters) => () => store.download(`versions/${chart.version}/download`, parameters);
  openMenu(anchor, "Download", [
    ...config.formats.map(({suffix, label}) => ({label, detail: suffix, onSelect: download({suffix})})),
    {label: "Picture for a slide, 16:9", detail: ".png", onSelect: download({suffix: ".png", size: "slide"})},
    ...(charts.length > 1 ? [{heading: `All ${charts.length} charts`}, {label: "PowerPoint deck", detail: ".pptx", onSelect: () => store.download("deck")}] : []),
  ]);
}

function createToolbar(store) {
  const {chart, charts, pins, can_undo: canUndo, can_redo: canRedo} = store.state;
  const isPinned = pins.includes(chart.number);
  const openSwitcher = (event) => openMenu(event.currentTarget, "Charts", charts.map(({number, version, title}) => (
    {label: title || "Untitled", detail: pins.includes(number) && "pinned", isChecked: number === chart.number, onSelect: () => store.checkout(version)})));
  const deleteChart = () => confirmAction("Delete this chart?", `“${chart.title}” is removed from the project, its dashboard and its report.`, "Delete",
    () => store.runJob(`charts/${chart.number}/delete`));
  const togglePin = () => store.setPins(isPinned ? pins.filter((number) => number !== chart.number) : [...pins, chart.number]);
  return [
    h("button.button.quiet", {onclick: openSwitcher, "aria-haspopup": "menu", "data-key": "charts"},
      `Chart ${charts.findIndex(({number}) => number === chart.number) + 1} of ${charts.length}`, createIcon("down")),
    h("span.spacer"),
    createIconButton("undo", "Undo", () => store.runJob("undo"), {disabled: !canUndo}),
    createIconButton("redo", "Redo", () => store.runJob("redo"), {disabled: !canRedo}),
    createIconButton("trash", "Delete chart", deleteChart),
    h("button.button.collapsible", {onclick: togglePin, "aria-pressed": isPinned, "aria-label": "Pin to dashboard", "data-key": "pin"},
      createIcon("pin"), h("span", isPinned ? "Pinned" : "Pin")),
    h("button.button.collapsible", {onclick: (event) => openDownloadMenu(event.currentTarget, store), "aria-label": "Download", "aria-haspopup": "menu", "data-key": "download"},
      createIcon("download"), h("span", "Download")),
  ];
}

export function createChartPanel(store, signal) {
  const onSelect = (datum, point) => !store.activity?.draft && openMarkMenu(chartView.element, store, datum, point);
  const chartView = new ChartView({signal, onSelect});
  const tabs = {
    Chart: () => chartView.element,
    Numbers: () => createNumbersTab(store),
    SQL: () => createSourceTab(store, "sql", "SQL"),
    Spec: () => createSourceTab(store, "spec", "spec"),
    Trace: () => createTraceTab(store),
    History: (tabSignal) => createHistoryTab(store, tabSignal, () => selectTab("Chart")),
  };
  const [toolbar, heading, chips, tabPanel] = [h(".toolbar"), h(".chart-heading"), h(".chips"), h(".tab-panel", {role: "tabpanel"})];
  const onkeydown = (event) => moveFocus(event, [...tabList.children], ["ArrowLeft", "ArrowRight"])?.click();
  const tabList = h(".tabs", {role: "tablist", onkeydown},
    Object.keys(tabs).map((name) => h("button", {role: "tab", onclick: () => selectTab(name)}, name)));
  let activeTab = "Chart";
  let tabController = new AbortController();

  async function selectTab(name) {
    activeTab = name;
    tabController.abort();
    const {signal: tabSignal} = (tabController = new AbortController());
    for (const tab of tabList.children) {
      tab.setAttribute("aria-selected", tab.textContent === name);
      tab.tabIndex = tab.textContent === name ? 0 : -1;
    }
    tabPanel.setAttribute("aria-label", name);
    let content;
    try {
      content = await tabs[name](AbortSignal.any([signal, tabSignal]));
    } catch (error) {
      content = h("p.empty-note", error.message);
    }
    if (!tabSignal.aborted && tabPanel.firstChild !== content) setChildren(tabPanel, content);
  }

  function showChart() {
    const chart = store.activity?.draft ?? store.state.chart;
    if (!chart) return;
    const {title, notes} = chart.spec ? splitCaptions(chart.spec) : {title: chart.title, notes: []};
    setChildren(heading, h("h1", title, store.activity?.draft && h("span.badge", "Draft")), notes.map((line) => h("p.muted", line)),
      chart.warnings?.map((line) => h("p.chart-warning", line)));
    chartView.show(chart);
  }

  store.watch("change", () => {
    if (store.state.chart) {
      setChildren(toolbar, createToolbar(store));
      setChildren(chips, createQueryChips(store));
    }
    showChart();
    selectTab(store.state.chart ? activeTab : "Chart");
  }, signal);
  store.watch("activity", showChart, signal);
  return h("section.chart-panel.card", {"aria-label": "Current chart"}, toolbar, heading, chips, tabPanel, tabList);
}
