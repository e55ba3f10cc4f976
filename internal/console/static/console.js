// Conveniences. Every page works without them.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// fetchPage returns a page of the console as a document.
async function fetchPage(address, options = {}) {
  let response;
  try {
    response = await fetch(address, { ...options, headers: { "X-Requested-With": "fetch" } });
  } catch {
    throw new Error("The engine does not answer.");
  }
  if (response.status === 401) throw new Error("You have been signed out. Sign in again in another tab.");
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) throw new Error(page.querySelector("main .reason")?.textContent ?? response.statusText);
  return page;
}

// Parts marked data-live are refreshed, without losing the reader's place in them.
function replaceLive(old, fresh) {
  const selection = getSelection();
  if (!selection.isCollapsed && selection.containsNode(old, true)) return;
  for (const details of all("details[id][open]", old)) fresh.querySelector("#" + details.id)?.setAttribute("open", "");
  if (old.isEqualNode(fresh)) return;
  // A click is lost if its target goes between press and release.
  if (old.querySelector(":is(a, button):active")) return;
  const identity = (e) => [e.tagName, e.getAttribute("href"), e.value, e.form?.ariaLabel].join();
  const focused = old.contains(document.activeElement) && identity(document.activeElement);
  old.replaceWith(fresh);
  if (focused) all("a:not([tabindex]), button, summary", fresh).find((e) => identity(e) === focused)?.focus({ preventScroll: true });
}

async function refresh() {
  const offline = document.getElementById("offline");
  if (!document.hidden) {
    try {
      const page = await fetchPage(location.href);
      for (const old of all("[data-live]")) {
        const fresh = page.getElementById(old.id);
        if (fresh) replaceLive(old, fresh);
      }
      offline.hidden = true;
    } catch (error) {
      if (offline.hidden) offline.textContent = `${error.message} What this page shows may be out of date.`;
      offline.hidden = false;
    }
  }
  scheduleRefresh();
}

function scheduleRefresh() {
  if (document.querySelector("main [data-live]")) setTimeout(refresh, 2000);
}

// A button marked data-in-place replaces only #result, so that the form keeps
// its chosen file, its caret and its undo history.
async function submitInPlace(form, button) {
  const result = document.getElementById("result");
  button.ariaBusy = "true";
  try {
    const page = await fetchPage(form.action, { method: "POST", body: new FormData(form, button) });
    result.replaceChildren(...page.getElementById("result").childNodes);
  } catch (error) {
    result.replaceChildren(Object.assign(document.createElement("p"), { className: "callout bad", textContent: error.message }));
  }
  button.ariaBusy = null;
  result.firstElementChild?.scrollIntoView({ block: "nearest" });
  numberLines();
}

// finishSearch replaces the result of a search that ran out of time.
async function finishSearch(link) {
  const status = Object.assign(document.createElement("span"), { textContent: "Searching the rest…" });
  link.replaceWith(status);
  try {
    const page = await fetchPage(link.href);
    document.getElementById("result").replaceChildren(...page.getElementById("result").childNodes);
    updateButtons();
  } catch (error) {
    status.replaceChildren(error.message + " ", link);
  }
}

const editor = document.querySelector(".editor textarea");
const fault = (part) => Number(document.getElementById("fault")?.dataset[part] ?? 0);

function numberLines() {
  if (!editor) return;
  const gutter = editor.previousElementSibling;
  const numbers = editor.value.split("\n").map((_, i) => i + 1);
  const line = fault("line");
  if (line > 0 && line <= numbers.length) {
    const mark = Object.assign(document.createElement("mark"), { textContent: line });
    gutter.replaceChildren([...numbers.slice(0, line - 1), ""].join("\n"), mark, ["", ...numbers.slice(line), "\n"].join("\n"));
  } else {
    gutter.textContent = [...numbers, "\n"].join("\n");
  }
  gutter.hidden = editor.wrap !== "off";
  gutter.scrollTop = editor.scrollTop;
  document.getElementById("to-fault").hidden = line === 0;
}

// showFault selects from the fault to the end of its tag, and scrolls there.
function showFault() {
  if (fault("line") === 0) return;
  const text = editor.value;
  const lines = text.split("\n").slice(0, fault("line"));
  lines.push([...lines.pop()].slice(0, Math.max(fault("column") - 1, 0)).join(""));
  const start = lines.join("\n").length;
  // The height of the text up to the fault says where that is, even if lines wrap.
  const probe = Object.assign(editor.cloneNode(), { value: text.slice(0, start), className: "probe" });
  editor.after(probe);
  editor.scrollTop = probe.scrollHeight - editor.clientHeight / 2;
  probe.remove();
  editor.setSelectionRange(start, start + (text.slice(start, start + 80).match(/^<[^<>\n]*>/)?.[0].length ?? 1));
}

function startEditor() {
  let unsaved = false;
  if (editor.value.split("\n").some((line) => line.length > 400)) editor.wrap = "soft";
  numberLines();
  showFault();
  document.getElementById("to-fault").addEventListener("click", () => {
    editor.focus();
    showFault();
  });
  editor.addEventListener("scroll", () => (editor.previousElementSibling.scrollTop = editor.scrollTop));
  editor.addEventListener("input", () => {
    unsaved = true;
    numberLines();
  });
  document.addEventListener("submit", (event) => {
    if (!event.defaultPrevented) unsaved = false;
  });
  addEventListener("beforeunload", (event) => {
    if (unsaved) event.preventDefault();
  });
}

// updateButtons enables those that have something to act on.
function updateButtons() {
  for (const box of all("[data-tick-all]")) box.hidden = false;
  for (const button of all("[data-needs-tick]")) button.disabled = !button.form.querySelector("[name=id]:checked");
  for (const button of all("[data-needs-change]")) {
    button.disabled = all("[type=checkbox]", button.form).every((box) => box.checked === box.defaultChecked);
    button.classList.toggle("primary", !button.disabled);
  }
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-tick-all]")) for (const box of all("[name=id]", target.form)) box.checked = target.checked;
  updateButtons();
});

document.addEventListener("submit", (event) => {
  if (!event.submitter?.matches("[data-in-place]")) return;
  event.preventDefault();
  if (!event.submitter.ariaBusy) submitInPlace(event.target, event.submitter);
});

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input:not([type=checkbox]), textarea, select");
  if (event.key === "/" && !typing && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    document.getElementById("find")?.focus();
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches("textarea")) {
    event.target.form.querySelector("[data-in-place]").click();
  }
});

addEventListener("pageshow", updateButtons); // after the browser has restored the forms
for (const link of all("#thorough")) finishSearch(link);
for (const line of all(".faulty").slice(0, 1)) line.parentElement.scrollTop = line.offsetTop - line.parentElement.clientHeight / 2;
if (editor) startEditor();
scheduleRefresh();
