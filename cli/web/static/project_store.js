// One project's state on the page. It emits "change" for a new stored state and "activity" for a job's progress.

import {downloadFile, getJson, sendJson, subscribeToStatus} from "./api.js";
import {clearToasts, showToast} from "./overlays.js";

export class ProjectStore extends EventTarget {
  #controller = new AbortController();
  #pendingCount = 0;
  #serverRevision;

  constructor(state) {
    super();
    this.id = state.id;
    this.state = state;
    this.activity = null;
    this.#serverRevision = state.revision;
    subscribeToStatus(`projects/${this.id}/events`, (status) => this.#applyStatus(status), this.#controller.signal);
    document.addEventListener("visibilitychange", () => document.hidden || this.#rereadChangedSources(), {signal: this.#controller.signal});
    this.#rereadChangedSources();
  }

  close() {
    this.#controller.abort();
  }

  /** Call `listener` now and on each event of `type`, until `signal` aborts. */
  watch(type, listener, signal) {
    this.addEventListener(type, listener, {signal});
    listener();
  }

  get(path, parameters) {
    return getJson(`projects/${this.id}/${path}`, parameters);
  }

  post(path, body) {
    return sendJson("POST", `projects/${this.id}/${path}`, body);
  }

  download(path, parameters) {
    return downloadFile(`projects/${this.id}/${path}`, parameters);
  }

  async reload() {
    this.#setState(await getJson(`projects/${this.id}`));
  }

  /** Run a job that changes the project, and adopt the state that it returns. `request` is shown while it runs. */
  async runJob(path, body = {}, request = "") {
    clearToasts();
    if (this.#pendingCount++ === 0) this.#setActivity({request, stage: "Working", fraction: null, steps: [], draft: null});
    try {
      const result = await this.post(path, body);
      if (this.#pendingCount === 1) this.activity = null;
      this.#setState(result.state);
      if (result.message) showToast(result.message);
      for (const file of result.files) await this.download(`files/${file}`);
    } finally {
      if (--this.#pendingCount === 0) this.#setActivity(null);
    }
  }

  ask(request) {
    return this.runJob("turns", {request}, request);
  }

  applyEdits(chart, {edits, summary}) {
    return this.runJob("edits", {version: chart.version, edits, summary}, summary);
  }

  checkout(version) {
    return this.runJob(`versions/${version}/checkout`);
  }

  /** Pin the charts with these numbers, in this order, and unpin the others. */
  setPins(numbers) {
    return this.runJob("pins", {numbers});
  }

  stop() {
    return this.post("stop");
  }

  async #rereadChangedSources() {
    const {notes} = await this.post("catch-up");
    if (notes.length) showToast(notes.join("\n"));
  }

  async #applyStatus({revision, activity}) {
    if (activity && revision < this.state.revision) return; // it was sent before the response of its job
    const isStale = revision !== this.state.revision && revision !== this.#serverRevision;
    this.#serverRevision = revision;
    if (this.#pendingCount && !activity) return; // the job's own response carries the new state
    if (isStale && !this.#pendingCount) await this.reload();
    this.#setActivity(activity);
  }

  #setState(state) {
    this.state = state;
    this.dispatchEvent(new Event("change"));
  }

  #setActivity(activity) {
    if (!activity && !this.activity && this.#pendingCount) return;
    this.activity = activity;
    this.dispatchEvent(new Event("activity"));
  }
}
