// The editor's line numbers, and its draft, which the tab keeps until it is resubmitted or discarded.
import { all, element } from "./page.js";

const editor = document.querySelector(".editor textarea");
const fault = (part) => Number(document.getElementById("fault")?.dataset[part] ?? 0);

// numberLines draws only the numbers in view, so that a key costs the same in a long body.
function numberLines() {
  const gutter = editor.previousElementSibling;
  gutter.hidden = editor.wrap !== "off";
  document.getElementById("to-fault").hidden = fault("line") === 0;
  if (gutter.hidden) return;
  const height = parseFloat(getComputedStyle(editor).lineHeight);
  const first = Math.max(Math.floor(editor.scrollTop / height), 1);
  const last = editor.value.split("\n", first + Math.ceil(editor.clientHeight / height) + 1).length;
  const numbers = element("div");
  for (let line = first; line <= last; line++) numbers.append(line === fault("line") ? element("mark", {}, line) : line, "\n");
  numbers.style.translate = `0 ${(first - 1) * height - editor.scrollTop}px`;
  gutter.replaceChildren(numbers);
}

// showFault selects the field at fault, or from the fault to the end of its tag, and scrolls there.
function showFault() {
  if (fault("line") === 0) return;
  const text = editor.value;
  const lines = text.split("\n", fault("line"));
  lines.push([...lines.pop()].slice(0, Math.max(fault("column") - 1, 0)).join(""));
  const start = lines.join("\n").length;
  // The height of the text up to the fault says where that is, even if lines wrap.
  const probe = Object.assign(editor.cloneNode(), { value: text.slice(0, start), className: "probe" });
  editor.after(probe);
  editor.scrollTop = probe.scrollHeight - editor.clientHeight / 2;
  probe.remove();
  const field = [...text.slice(start, start + 2 * fault("length"))].slice(0, fault("length")).join("");
  editor.setSelectionRange(start, start + (field.length || (text.slice(start, start + 80).match(/^<[^<>\n]*>/)?.[0].length ?? 1)));
}

function keepDraft() {
  const { form } = editor;
  const key = location.pathname + location.search;
  const stored = "sent" in form.dataset ? null : editor.value;
  let finished = false;
  const unsent = () => !finished && editor.value !== stored;
  const save = () => (unsent() ? sessionStorage.setItem(key, JSON.stringify({ text: editor.value, base: form.elements.base.value })) : sessionStorage.removeItem(key));
  const finish = () => {
    finished = true;
    save();
  };

  let saving;
  editor.addEventListener("input", () => {
    clearTimeout(saving);
    saving = setTimeout(save, 1000);
  });
  addEventListener("pagehide", save);
  addEventListener("beforeunload", (event) => {
    if (unsent()) event.preventDefault(); // a tab that is closed takes its draft with it
  });
  form.addEventListener("accepted", finish);
  document.querySelector("#restored button").addEventListener("click", () => {
    finish();
    location.replace(key);
  });

  const draft = JSON.parse(sessionStorage.getItem(key));
  if (stored === null || !draft || draft.text === stored) return;
  editor.value = draft.text;
  form.elements.base.value = draft.base;
  document.getElementById("restored").hidden = false;
  document.getElementById("fault")?.remove();
  form.querySelector("[data-in-place]")?.click(); // which also shows a conflict
}

if (editor) {
  if (editor.value.split("\n").some((line) => line.length > 400)) editor.wrap = "soft";
  keepDraft();
  showFault();
  document.getElementById("to-fault").addEventListener("click", () => {
    editor.focus();
    showFault();
  });
  editor.addEventListener("scroll", numberLines);
  editor.addEventListener("input", () => requestAnimationFrame(numberLines));
  editor.form.addEventListener("answered", numberLines);
  new ResizeObserver(() => requestAnimationFrame(numberLines)).observe(editor);
}

for (const note of all("[data-draft]")) {
  const key = Object.keys(sessionStorage).find((key) => key.startsWith(note.dataset.draft));
  if (key) note.querySelector("a").href = key;
  note.hidden = !key;
}
