// The dialog that picks, tests and saves a model. Local model servers are looked for only when it opens.

import {getJson, sendJson} from "./api.js";
import {createElement as h} from "./dom.js";
import {createForm, openDialog, showToast} from "./overlays.js";

export async function openModelPicker(onChanged) {
  const loading = h("p.muted", "Looking for models…");
  const dialog = openDialog("Model", loading);
  const {models, current, disclosures, hint} = await getJson("models");
  const disclosure = h("p");
  const submit = async (fields) => {
    const isCustom = fields.model === "";
    const choice = {name: isCustom ? fields.name : fields.model, api_base: (isCustom && fields.api_base) || null};
    const {message} = await sendJson("POST", "models", choice);
    dialog.close();
    showToast(message);
    await onChanged();
  };
  const createOption = (value, label, detail) => h("label.option",
    h("input", {type: "radio", name: "model", value, checked: value === current}), h("span", h("strong", label), h("span.muted", detail)));
  const customFields = h(".custom-model",
    h("label", "LiteLLM name", h("input", {name: "name", placeholder: "ollama_chat/qwen3:8b", autocomplete: "off"})),
    h("label", "Server address (optional)", h("input", {name: "api_base", type: "url", placeholder: "http://localhost:8080/v1"})));
  const form = createForm(submit,
    h(".options", {role: "radiogroup", "aria-label": "Model"},
      models.map(({name, detail}) => createOption(name, name, detail)), createOption("", "Another model", hint)),
    customFields,
    h(".notice", {"aria-live": "polite"}, h("strong", "What is sent"), disclosure),
    h("footer", h("button.button.primary", {type: "submit"}, "Test and use")));
  const updateFields = () => {
    const model = form.elements.model.value;
    customFields.hidden = model !== "";
    form.elements.name.required = model === "";
    disclosure.textContent = model === "builtin" ? disclosures.builtin : disclosures.model;
    form.querySelector("[type=submit]").textContent = model === "builtin" ? "Use builtin" : "Test and use";
  };
  form.addEventListener("change", updateFields);
  updateFields();
  loading.replaceWith(form);
  form.querySelector(":checked")?.focus();
}
