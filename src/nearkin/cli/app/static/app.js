// Sends the page's forms, and updates the page in place from the server's new copy of it.
"use strict";

const POLL_MS = 400, TYPING_MS = 150;
const byId = (id) => document.getElementById(id);
let queue = Promise.resolve(), waiting = 0, typing, polling;

// Elements that stay are kept, and with them the focus, the scrolling and what is being typed.
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id || !old.attributes) {
    return old.replaceWith(fresh);
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (!fresh.hasAttribute(name)) name === "open" || old.removeAttribute(name);
    else if (old.getAttribute(name) !== fresh.getAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
  }
  const olds = [...old.childNodes], freshes = [...fresh.childNodes];
  freshes.forEach((child, i) => (olds[i] ? update(olds[i], child) : old.append(child)));
  olds.slice(freshes.length).forEach((child) => child.remove());
}

// Show the server's values in every field but the one that is being typed in.
function resetFields() {
  const active = document.activeElement;
  for (const field of document.querySelectorAll("input, option")) {
    if (field.type === "checkbox") field.checked = field.defaultChecked;
    else if (field.nodeName === "OPTION") field.selected = field.defaultSelected;
    else if (field !== active || field.type === "file") field.value = field.defaultValue;
  }
}

function load(address, options, shown) {
  waiting++;
  if (options) document.documentElement.classList.add("busy");
  queue = queue.then(async () => {
    try {
      const response = await fetch(address, options);
      if (!response.ok) throw new Error(response.statusText);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const section = byId("job").dataset.section;
      // An answer that a later request has overtaken would undo what the user has done since.
      if (waiting > 1) return;
      update(document.body, page.body);
      if (!typing) resetFields();
      const active = document.activeElement, isDone = !byId("job").dataset.section;
      if (isDone && !active.matches("input:not([type])")) byId(shown || section)?.focus();
      // A new model starts from a typical row, but the field that has the cursor keeps its value.
      if (isDone && section && active.form?.id === "row") send(active.form);
      poll();
    } catch {
      byId("lost").hidden = false;
    } finally {
      if (!--waiting) document.documentElement.classList.remove("busy");
    }
  });
}

function poll() {
  clearTimeout(polling);
  if (byId("job").dataset.section) polling = setTimeout(() => waiting || load(location.href), POLL_MS);
}

function send(form, button) {
  const body = new FormData(form, button), file = body.get("file");
  const isTooLarge = file?.size > +document.body.dataset.mostBytes;
  byId("too-large").hidden = !isTooLarge;
  if (isTooLarge) return resetFields();
  load(form.getAttribute("action"), { method: "POST", body }, form.dataset.shows);
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  send(event.target, event.submitter);
});
document.addEventListener("change", ({ target }) => target.form.id === "row" || send(target.form));
document.addEventListener("input", ({ target }) => {
  if (target.form.id !== "row") return;
  clearTimeout(typing);
  typing = setTimeout(() => { typing = null; send(target.form); }, TYPING_MS);
});
poll();
