// The conversation: the summary of the data, the stored turns, and the progress of the running job.

import {ChartView} from "./chart_view.js";
import {createQuestions} from "./data_view.js";
import {createElement as h, createIcon, formatCount, setChildren} from "./dom.js";

const MAX_LISTED_NOTES = 3;

function createIntroduction(store) {
  const {tables, suggestions, turns} = store.state;
  const notes = tables.flatMap((table) => table.notes);
  const hiddenCount = notes.length - MAX_LISTED_NOTES;
  return h(".introduction",
    tables.map((table) => h("p", "Read ", h("strong", table.title), `: ${formatCount(table.row_count, "row")}, ${formatCount(table.column_count, "column")}.`)),
    notes.length > 0 && h("ul.notes.muted", notes.slice(0, MAX_LISTED_NOTES).map((note) => h("li", note)),
      hiddenCount > 0 && h("li", h("a", {href: `#/${store.id}/data`}, formatCount(hiddenCount, "more note")))),
    createQuestions(store),
    !turns.length && [h("p.section-label", "Try asking"), createRequestButtons(store, suggestions, false)]);
}

function createRequestButtons(store, requests, isNumbered) {
  const createButton = (request, index) => h("button.choice", {onclick: () => store.ask(request)}, isNumbered && h("kbd", index + 1), h("span", request));
  return h(".choices", requests.map(createButton));
}

function createSteps(steps) {
  return steps.length > 0 && h("ol.steps", steps.map(({goal, state}) => h(`li.${state}`,
    h("span.step-mark", {role: "img", "aria-label": state}, state === "ok" && createIcon("check"), state === "failed" && createIcon("close")), goal)));
}

function createFinding(store, headline, index, signal) {
  const thumbnail = new ChartView({isThumbnail: true, signal});
  thumbnail.show(() => store.get(`findings/${index}`));
  return h("li", h("button.finding", {onclick: () => store.runJob(`findings/${index}`)}, thumbnail.element, h("span", headline)));
}

function createTurn(store, turn, isLast, signal) {
  const createVersionLink = ({version, title}) => h("button.version-link", {onclick: () => store.checkout(version), "data-version": version},
    createIcon("logo"), h("span", title || "Chart"));
  return h("article.turn",
    h("p.request", turn.request),
    createSteps(turn.steps),
    turn.findings.length
      ? h("ol.findings", turn.findings.map((headline, index) => createFinding(store, headline, index, signal)))
      : h(`p.reply.${turn.status}`, turn.reply),
    turn.versions.map(createVersionLink),
    isLast && turn.choices.length > 0 && createRequestButtons(store, turn.choices, true));
}

function createActivity({request, steps, stage, fraction}) {
  return h("article.turn.running", request && h("p.request", request), createSteps(steps),
    h("p.stage.muted", h("span.spinner"), stage, fraction !== null && ` ${Math.round(fraction * 100)}%`));
}

export function createConversation(store, signal) {
  const [introduction, turnList, activity] = [h(""), h("", {role: "log", "aria-label": "Conversation"}), h("")];
  const element = h(".conversation", {tabindex: 0, role: "region", "aria-label": "Messages"}, introduction, turnList, activity);
  let rendered = new Map(); // a turn's JSON -> its element, so that an unchanged turn is not rebuilt or announced again

  function scrollToLastTurn() {
    const last = activity.firstChild ?? turnList.lastChild;
    if (last) element.scrollTop = Math.min(element.scrollHeight, last.offsetTop - 12);
  }

  function renderTurns() {
    const {turns, chart} = store.state;
    const previousLast = turnList.lastChild;
    rendered = new Map(turns.map((turn, index) => {
      const isLast = index === turns.length - 1;
      const key = JSON.stringify([turn, isLast && turn.choices.length > 0]);
      return [key, rendered.get(key) ?? createTurn(store, turn, isLast, signal)];
    }));
    const elements = [...rendered.values()];
    for (const child of [...turnList.children]) if (!elements.includes(child)) child.remove();
    elements.forEach((turn, index) => turn.parentNode || turnList.insertBefore(turn, turnList.children[index] ?? null));
    for (const link of turnList.querySelectorAll(".version-link")) link.setAttribute("aria-current", Number(link.dataset.version) === chart?.version);
    setChildren(introduction, createIntroduction(store));
    setChildren(activity, store.activity?.request && createActivity(store.activity));
    if (turnList.lastChild !== previousLast) requestAnimationFrame(scrollToLastTurn);
  }

  store.watch("change", renderTurns, signal);
  store.watch("activity", () => {
    setChildren(activity, store.activity?.request && createActivity(store.activity));
    if (activity.firstChild) scrollToLastTurn();
  }, signal);
  return element;
}
