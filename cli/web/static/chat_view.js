// The chat page: the conversation beside the current chart, or beside the data until there is one.

import {createChartPanel} from "./chart_panel.js";
import {createComposer} from "./composer.js";
import {createConversation} from "./conversation.js";
import {createTablePreview} from "./data_view.js";
import {createElement as h} from "./dom.js";

function handleShortcut(event, store, input) {
  if (document.querySelector("dialog[open], :popover-open") || event.defaultPrevented) return null;
  const key = event.key.toLowerCase();
  const hasModifier = event.ctrlKey || event.metaKey;
  const isTyping = event.target.matches("input, select, textarea");
  if (key === "escape" && store.activity) return store.stop();
  if (hasModifier && (key === "z" || key === "y") && !input.value) {
    event.preventDefault();
    const direction = key === "y" || event.shiftKey ? "redo" : "undo";
    return store.state[`can_${direction}`] && store.runJob(direction);
  }
  const choice = store.state.turns.at(-1)?.choices[Number(key) - 1];
  if (choice && !hasModifier && !input.value && !store.activity && !isTyping) {
    event.preventDefault();
    return store.ask(choice);
  }
  if (key.length === 1 && key !== " " && !hasModifier && !isTyping) input.focus();
  return null;
}

export function createChatView(store, signal) {
  const composer = createComposer(store, signal);
  const chartPanel = createChartPanel(store, signal);
  const tablePreview = createTablePreview(store, signal);
  const view = h(".chat-view", createConversation(store, signal), composer.element, h(".workspace", chartPanel, tablePreview));
  const togglePanels = () => {
    const hasChart = Boolean(store.state.chart ?? store.activity?.draft);
    chartPanel.hidden = !hasChart;
    tablePreview.hidden = hasChart;
    view.classList.toggle("has-chart", hasChart);
  };
  store.watch("change", togglePanels, signal);
  store.watch("activity", togglePanels, signal);
  addEventListener("keydown", (event) => handleShortcut(event, store, composer.input), {signal});
  return view;
}
