// Requests to the server. Every URL is relative, so it carries the token in the page's own path.

const UNREACHABLE = "chartchat is not running. Your work is saved.";

async function fetchChecked(url, options) {
  const response = await fetch(url, options).catch(() => { throw new Error(UNREACHABLE); });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export async function getJson(path, parameters = {}) {
  return (await fetchChecked(`api/${path}?${new URLSearchParams(parameters)}`)).json();
}

export async function sendJson(method, path, body = {}) {
  const options = {method, headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)};
  return (await fetchChecked(`api/${path}`, options)).json();
}

/** Save the response of `path` as a file. An error is thrown instead of being saved. */
export async function downloadFile(path, parameters = {}) {
  const response = await fetchChecked(`api/${path}?${new URLSearchParams(parameters)}`);
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  const link = Object.assign(document.createElement("a"), {href: URL.createObjectURL(await response.blob()), download: name});
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Stream `file` to the server and return its upload id. XMLHttpRequest is used because fetch reports no progress. */
export function uploadFile(file, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", `api/uploads?${new URLSearchParams({name: file.name})}`);
    request.responseType = "json";
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onload = () => (request.status === 200 ? resolve(request.response.upload) : reject(new Error(request.response.error)));
    request.onerror = () => reject(new Error(`${file.name} could not be sent. Choose a file, not a folder, and check that chartchat is running.`));
    request.onabort = () => reject(new Error("Stopped."));
    signal.addEventListener("abort", () => request.abort());
    request.send(file);
  });
}

/**
 * Pass each server-sent status of `path` to `onStatus` until `signal` aborts.
 * A hidden tab disconnects, since a browser allows only six connections to one host.
 */
export function subscribeToStatus(path, onStatus, signal) {
  const banner = document.getElementById("offline");
  let source = null;
  const reconnect = () => {
    source?.close();
    if (document.hidden || signal.aborted) return;
    source = new EventSource(`api/${path}`);
    source.onmessage = (event) => {
      banner.hidden = true;
      onStatus(JSON.parse(event.data));
    };
    source.onerror = () => {
      source.close(); // a retry would send the token to whichever program takes the port next
      setTimeout(() => { banner.hidden = signal.aborted; }, 500); // a reload also raises this event
    };
  };
  document.addEventListener("visibilitychange", reconnect, {signal});
  signal.addEventListener("abort", reconnect);
  reconnect();
}
