// The entry point: the top bar, and routing by the URL fragment (#/ or #/PROJECT/VIEW).

import {getJson} from "./api.js";
import {isDark, toggleScheme} from "./appearance.js";
import {createChatView} from "./chat_view.js";
import {createDashboardView} from "./dashboard_view.js";
import {createDataView} from "./data_view.js";
import {createElement as h, createIcon, createIconButton, setChildren} from "./dom.js";
import {openModelPicker} from "./model_picker.js";
import {clearToasts, showToast} from "./overlays.js";
import {ProjectStore} from "./project_store.js";
import {config} from "./config.js";
import {createStartView} from "./start_view.js";

const VIEWS = {
  chat: {label: "Chat", create: createChatView},
  dashboard: {label: "Dashboard", create: createDashboardView},
  data: {label: "Data", create: createDataView},
};

let store = null;
let viewName = "chat";
let viewController = new AbortController();

function renderTopBar() {
  const project = store?.state;
  const pinCount = project?.pins.length;
  const createLink = ([name, {label}]) => h("a", {href: `#/${project.id}/${name}`, "aria-current": name === viewName ? "page" : null, "data-key": name},
    label, name === "dashboard" && pinCount > 0 && h("span.count", pinCount));
  const model = project?.model ?? config.model;
  const onModelChanged = async () => {
    Object.assign(config, await getJson("config"));
    await store?.reload();
    renderTopBar();
  };
  document.title = project ? `${project.name} · chartchat` : "chartchat";
  setChildren(document.getElementById("top-bar"),
    h("a.brand", {href: "#/", "aria-label": "chartchat: all projects", "data-key": "home"}, createIcon("logo"), h("span", "chartchat")),
    h("span.project-name", project?.name),
    project && h("nav", {"aria-label": "Project"}, Object.entries(VIEWS).map(createLink)),
    h(".top-actions",
      h("button.button.quiet", {"aria-label": `Model: ${model}`, "data-key": "model", onclick: () => openModelPicker(onModelChanged)},
        createIcon("model"), h("span.model-name", model)),
      createIconButton(isDark() ? "sun" : "moon", isDark() ? "Light mode" : "Dark mode", toggleScheme, {"data-key": "scheme"})));
}

async function showRoute() {
  const [, projectId, name] = location.hash.split("/");
  viewController.abort();
  const {signal} = (viewController = new AbortController());
  if (store?.id !== Number(projectId)) {
    store?.close();
    store = null;
  }
  if (/^\d+$/.test(projectId) && !store) {
    try {
      const state = await getJson(`projects/${projectId}`);
      if (signal.aborted) return;
      store = new ProjectStore(state);
      store.addEventListener("change", renderTopBar);
    } catch (error) {
      history.replaceState(null, "", "#/");
      showToast(error.message, {isError: true});
    }
  }
  viewName = Object.hasOwn(VIEWS, name) ? name : "chat";
  renderTopBar();
  const view = store ? VIEWS[viewName].create(store, signal) : createStartView(signal);
  setChildren(document.getElementById("view"), view);
  if (matchMedia("(pointer: fine)").matches) view.querySelector("[data-initial-focus]")?.focus();
}

addEventListener("unhandledrejection", (event) => showToast(event.reason.message, {isError: true}));
addEventListener("schemechange", renderTopBar);
addEventListener("hashchange", () => {
  clearToasts();
  return showRoute();
});
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault()); // or the browser opens the file
await showRoute();
