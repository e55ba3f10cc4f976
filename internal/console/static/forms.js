// Forms are sent once. A button marked data-in-place replaces only the parts marked data-answer,
// so that the form keeps its text, its chosen file, its caret and its undo history.
import { all, element, fetchPage, refusal, request, Trouble } from "./page.js";

const result = document.getElementById("result");
let edits = 0;

// blameFile explains a failed request, which a browser does not. It sends no file that has changed since it was chosen.
async function blameFile(chooser) {
  const file = chooser?.files[0];
  if (!file) return;
  await fetchPage("/try"); // or the engine, or the session, is what has gone
  if (file.size > chooser.dataset.limit) throw new Trouble(`${file.name} is too large for the console. The commands take files of any size.`);
  throw new Trouble(`${file.name} could not be sent. If it has been changed or moved since you chose it, choose it again.`);
}

async function submitInPlace(form, button) {
  const editsSent = edits;
  try {
    const { response, page } = await request(form.action, { method: "POST", body: new FormData(form, button) }).catch(async (trouble) => {
      await blameFile(form.elements.file);
      throw trouble;
    });
    if (response.redirected) {
      form.dispatchEvent(new Event("accepted"));
      return location.assign(response.url);
    }
    if (!page.querySelector("[data-answer]")) throw refusal(response, page);
    for (const part of all("[data-answer]")) part.replaceChildren(...page.getElementById(part.id).childNodes);
    result.classList.toggle("stale", edits !== editsSent);
  } catch (trouble) {
    result.replaceChildren(element("p", { className: "callout bad" }, ...trouble.parts));
    result.classList.remove("stale");
  }
  form.ariaBusy = button.ariaBusy = null;
  if (!button.isConnected) all("[data-answer] button").find((fresh) => fresh.textContent === button.textContent)?.focus();
  all("[data-answer] .callout").find((callout) => callout.checkVisibility())?.scrollIntoView({ block: "nearest" });
  form.dispatchEvent(new Event("answered"));
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if (form.method !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = button.ariaBusy = "true";
  if (button.matches("[data-in-place]")) {
    event.preventDefault();
    submitInPlace(form, button);
  } else {
    setTimeout(() => (form.ariaBusy = button.ariaBusy = null), 5000); // nothing tells a page that its leaving was cancelled
  }
});

// A verdict is about what was sent, so any edit outdates it.
function outdate() {
  edits++;
  if (result.querySelector("[data-when]")) result.classList.add("stale");
}

// updateControls enables those that have something to act on.
export function updateControls() {
  for (const box of all("[data-tick-all]")) box.hidden = false;
  for (const button of all("[data-needs-tick]")) button.disabled = !button.form.querySelector("[name=id]:checked");
  for (const button of all("[data-needs-change]")) {
    button.disabled = all("[type=checkbox]", button.form).every((box) => box.checked === box.defaultChecked);
    button.classList.toggle("primary", !button.disabled);
  }
  for (const button of all("[data-clear-file]")) {
    const { file, text } = button.form.elements;
    button.hidden = file.files.length === 0;
    button.form.classList.toggle("from-file", !button.hidden);
    if (text) text.readOnly = !button.hidden;
  }
}

for (const button of all("[data-clear-file]")) {
  button.form.addEventListener("input", outdate);
  button.addEventListener("click", () => {
    button.form.elements.file.value = "";
    button.form.elements.file.focus();
    outdate();
    updateControls();
  });
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-tick-all]")) for (const box of all("[name=id]", target.form)) box.checked = target.checked;
  const settings = target.selectedOptions?.[0].dataset.settings?.split(" ");
  if (settings) for (const box of all(".pipeline [type=checkbox]", target.form)) box.checked = settings.includes(box.name);
  updateControls();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches("textarea")) event.target.form.querySelector("[data-in-place]")?.click();
});

// This comes after the browser has restored the forms, perhaps with the whole page.
addEventListener("pageshow", () => {
  for (const busy of all("[aria-busy]")) busy.ariaBusy = null;
  updateControls();
});
