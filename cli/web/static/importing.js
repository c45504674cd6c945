// Sending files to the server behind a progress dialog, and the ways of choosing them.

import {sendJson, subscribeToStatus, uploadFile} from "./api.js";
import {config} from "./config.js";
import {createElement as h} from "./dom.js";
import {openDialog} from "./overlays.js";

/**
 * Upload `files`, then await `readUploads(uploadIds)` while showing the progress of the jobs under `basePath`.
 * Closing the dialog cancels both.
 */
export async function importFiles(files, basePath, readUploads) {
  const oversized = files.find((file) => file.size > config.max_upload_bytes);
  if (oversized) throw new Error(`${oversized.name} is over the limit of ${config.max_upload_bytes / 1e9} GB.`);
  const controller = new AbortController();
  const [stageText, bar] = [h("p", {role: "status"}, "Reading"), h("progress", {"aria-label": "Progress"})];
  const showProgress = (stage, fraction) => {
    stageText.textContent = stage;
    if (fraction === null) bar.removeAttribute("value");
    else bar.value = fraction;
  };
  const dialog = openDialog("Reading your data", stageText, bar, h("footer", h("button.button", {onclick: () => dialog.close()}, "Stop")));
  dialog.setAttribute("closedby", "closerequest");
  dialog.addEventListener("close", () => {
    controller.abort();
    return sendJson("POST", `${basePath}stop`);
  }, {signal: controller.signal});
  try {
    const uploadIds = [];
    for (const file of files) {
      uploadIds.push(await uploadFile(file, (fraction) => showProgress(`Copying ${file.name}`, fraction), controller.signal));
    }
    showProgress("Reading", null);
    subscribeToStatus(`${basePath}events`, ({activity}) => activity && showProgress(activity.stage, activity.fraction), controller.signal);
    return await readUploads(uploadIds);
  } finally {
    controller.abort();
    dialog.close();
  }
}

export function chooseFiles(onFiles, {multiple = true} = {}) {
  const input = h("input", {type: "file", multiple, onchange: () => onFiles([...input.files])});
  input.click();
}

/** Call `onFiles` with files dropped anywhere on the page. `element` has the class "dragging" during the drag. */
export function acceptDrops(element, onFiles, signal) {
  const setDragging = (isDragging) => element.classList.toggle("dragging", isDragging);
  addEventListener("dragover", (event) => setDragging(event.dataTransfer.types.includes("Files")), {signal});
  addEventListener("dragleave", () => setDragging(false), {signal});
  addEventListener("drop", (event) => {
    setDragging(false);
    return event.dataTransfer.files.length && onFiles([...event.dataTransfer.files]);
  }, {signal});
}
