// Popovers, menus, dialogs and toasts, on the browser's own top layer.

import {createElement as h, createIcon, createIconButton, moveFocus, setChildren} from "./dom.js";

const TOAST_MS = 7000;
const VIEWPORT_MARGIN = 8;
const MIN_SEARCHABLE_ITEMS = 12;

export function showToast(message, {isError = false} = {}) {
  const toast = h(".toast" + (isError ? ".error" : ""), h("p", message), createIconButton("close", "Dismiss", () => toast.remove()));
  setChildren(document.getElementById("toasts"), toast);
  if (!isError) setTimeout(() => toast.remove(), TOAST_MS);
}

export function clearToasts() {
  document.getElementById("toasts").replaceChildren();
}

/** Open a popover under `anchor`, or at `point` if given. Return `{show, close}`; `show` replaces its content. */
export function openPopover(anchor, label, point = null) {
  const box = point ? {left: point.x, top: point.y, bottom: point.y} : anchor.getBoundingClientRect();
  const popover = h(".popover", {popover: "auto", role: "dialog", "aria-label": label, tabindex: -1});
  const close = () => {
    const hadFocus = popover.contains(document.activeElement) || document.activeElement === document.body;
    popover.remove();
    if (hadFocus) anchor.focus({preventScroll: true});
  };
  const position = () => {
    const {width, height} = popover.getBoundingClientRect();
    const fitsBelow = box.bottom + height + 2 * VIEWPORT_MARGIN < innerHeight;
    popover.style.left = `${Math.max(VIEWPORT_MARGIN, Math.min(box.left, innerWidth - width - VIEWPORT_MARGIN))}px`;
    popover.style.top = `${fitsBelow ? box.bottom + 6 : Math.max(VIEWPORT_MARGIN, box.top - height - 6)}px`;
  };
  const show = (...content) => {
    setChildren(popover, content);
    position();
    (popover.querySelector("input, button") ?? popover).focus({preventScroll: true});
  };
  popover.addEventListener("toggle", (event) => event.newState === "closed" && close());
  document.body.append(popover);
  popover.showPopover();
  new ResizeObserver(position).observe(popover);
  show(h("p.menu-heading", "Loading…"));
  return {show, close};
}

/**
 * Return a menu for `popover`. An item is `{heading}` or `{label, detail, isChecked, onSelect, opensSubmenu}`.
 * Selecting an item closes the popover unless it opens a submenu. A long menu has a search box.
 */
export function createMenu(popover, items) {
  const list = h(".menu-items", {role: "menu"});
  const createItem = (item) => {
    if (item.heading) return h("p.menu-heading", {role: "presentation"}, item.heading);
    const onclick = () => {
      if (!item.opensSubmenu) popover.close();
      return item.onSelect();
    };
    return h("button.menu-item", {role: "menuitem", onclick, "aria-current": item.isChecked || null},
      h("span.label", item.label), item.detail && h("span.detail", item.detail),
      item.isChecked && createIcon("check"), item.opensSubmenu && createIcon("right"));
  };
  const showMatches = (text) => {
    const matches = items.filter((item) => item && (!text || item.label?.toLowerCase().includes(text.toLowerCase())));
    setChildren(list, matches.length ? matches.map(createItem) : h("p.menu-heading", "Nothing matches"));
  };
  const search = items.length > MIN_SEARCHABLE_ITEMS && h("input", {
    type: "search", placeholder: "Search", "aria-label": "Search",
    oninput: () => showMatches(search.value),
    onkeydown: (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      list.querySelector("button")?.click();
    },
  });
  showMatches("");
  return h(".menu", {onkeydown: (event) => moveFocus(event, [...list.querySelectorAll("button")], ["ArrowUp", "ArrowDown"])}, search, list);
}

export function openMenu(anchor, label, items) {
  const popover = openPopover(anchor, label);
  popover.show(createMenu(popover, items));
}

/** Open a modal dialog with `title` and `content`, and return its element. */
export function openDialog(title, ...content) {
  const dialog = h("dialog", {"aria-label": title, closedby: "any", onclose: () => dialog.remove()},
    h("header", h("h2", title), createIconButton("close", "Close", () => dialog.close())), content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Ask before a destructive action, and call `onConfirm` if the user presses `actionLabel`. */
export function confirmAction(title, message, actionLabel, onConfirm) {
  const confirm = () => {
    dialog.close();
    return onConfirm();
  };
  const dialog = openDialog(title, h("p", message), h("footer",
    h("button.button", {autofocus: true, onclick: () => dialog.close()}, "Cancel"),
    h("button.button.danger", {onclick: confirm}, actionLabel)));
}

/** Return a form that awaits `onSubmit(fields)` with its submit button disabled, and displays any error in place. */
export function createForm(onSubmit, ...content) {
  const errorText = h("p.form-error", {role: "alert"});
  const submit = async (event) => {
    event.preventDefault();
    const button = form.querySelector("[type=submit]");
    errorText.textContent = "";
    button.disabled = true;
    try {
      await onSubmit(Object.fromEntries(new FormData(form)));
    } catch (error) {
      errorText.textContent = error.message;
    } finally {
      button.disabled = false;
    }
  };
  const form = h("form", {onsubmit: submit}, content.slice(0, -1), errorText, content.at(-1));
  return form;
}
