// The request box, with completion of column names and values, history, and the Send and Stop buttons.

import {createElement as h, createIconButton, setChildren} from "./dom.js";

const MAX_VISIBLE_COMPLETIONS = 7;

export function createComposer(store, signal) {
  const draftKey = `draft-${store.id}`;
  let completions = [];
  let activeIndex = -1; // -1 until an arrow key is pressed, so that Enter sends the text as typed
  let historyOffset = 0;
  const list = h("ul.completions", {id: "completions", role: "listbox", "aria-label": "Completions", hidden: true});
  const input = h("textarea", {
    rows: 1, maxlength: 4000, role: "combobox", "aria-label": "Request", "aria-controls": "completions", "aria-autocomplete": "list",
    enterkeyhint: "send", autocomplete: "off", "data-initial-focus": true,
  });

  function showCompletions(items, index = -1) {
    [completions, activeIndex] = [items, index];
    list.hidden = !items.length;
    input.setAttribute("aria-expanded", items.length > 0);
    input.setAttribute("aria-activedescendant", index < 0 ? "" : `completion-${index}`);
    setChildren(list, items.map((item, position) => {
      const onpointerdown = (event) => {
        event.preventDefault(); // keeps the focus in the input
        acceptCompletion(item);
      };
      return h("li", {id: `completion-${position}`, role: "option", "aria-selected": position === index, onpointerdown},
        h("span.label", item.text), h("span.detail", item.description), position === Math.max(index, 0) && h("kbd", "Tab"));
    }));
  }

  function setText(text) {
    input.value = text;
    sessionStorage.setItem(draftKey, text);
    showCompletions([]);
  }

  function acceptCompletion(item) {
    setText(`${[...input.value].slice(0, item.start).join("")}${item.text} `); // `start` counts code points
  }

  async function updateCompletions() {
    const text = input.value;
    sessionStorage.setItem(draftKey, text);
    historyOffset = 0;
    const items = text.trim() && input.selectionStart === text.length ? await store.get("completions", {text}) : [];
    if (input.value === text) showCompletions(items.slice(0, MAX_VISIBLE_COMPLETIONS));
  }

  async function submitRequest() {
    const request = input.value.trim();
    if (!request) return;
    setText("");
    historyOffset = 0;
    try {
      await store.ask(request);
    } catch (error) {
      if (!input.value) setText(request);
      throw error;
    }
  }

  function handleArrow(event, step) {
    const requests = [...new Set(store.state.turns.map((turn) => turn.request).reverse())];
    if (completions.length) {
      showCompletions(completions, (Math.max(activeIndex, step < 0 ? 0 : -1) + step + completions.length) % completions.length);
    } else if (!input.value || historyOffset) {
      historyOffset = Math.max(0, Math.min(requests.length, historyOffset - step));
      setText(requests[historyOffset - 1] ?? "");
    } else {
      return;
    }
    event.preventDefault();
  }

  input.addEventListener("input", updateCompletions);
  input.addEventListener("blur", () => showCompletions([]));
  input.addEventListener("keydown", (event) => {
    if (event.isComposing || event.shiftKey) return;
    if ((event.key === "Tab" && completions.length) || (event.key === "Enter" && activeIndex >= 0)) {
      event.preventDefault();
      acceptCompletion(completions[Math.max(activeIndex, 0)]);
    } else if (event.key === "Enter") {
      event.preventDefault();
      submitRequest();
    } else if (event.key === "Escape" && completions.length) {
      event.stopPropagation();
      showCompletions([]);
    } else if (event.key === "ArrowUp" || event.key === "ArrowDown") {
      handleArrow(event, event.key === "ArrowUp" ? -1 : 1);
    }
  });

  const sendButton = createIconButton("send", "Send", submitRequest, {class: "icon-button send"});
  const stopButton = createIconButton("stop", "Stop", () => store.stop(), {class: "icon-button send stop"});
  store.watch("activity", () => {
    sendButton.hidden = Boolean(store.activity);
    stopButton.hidden = !store.activity;
  }, signal);
  store.watch("change", () => {
    input.placeholder = store.state.chart ? "Change the chart, or ask something new" : "Ask about your data";
  }, signal);
  setText(sessionStorage.getItem(draftKey) ?? "");
  return {element: h(".composer", list, h(".composer-box", input, sendButton, stopButton)), input};
}
