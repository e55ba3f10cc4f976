// Conveniences. Every page works without them.
import { all, element, fetchPage } from "./page.js";
import { updateControls } from "./forms.js";
import "./editor.js";
import "./live.js";

// finishSearch replaces the result of a search that ran out of time.
async function finishSearch(link) {
  const status = element("span", {}, "Searching the rest…");
  link.replaceWith(status);
  try {
    const page = await fetchPage(link.href);
    document.getElementById("result").replaceChildren(...page.getElementById("result").childNodes);
    updateControls();
  } catch (trouble) {
    status.replaceChildren(...trouble.parts, " ", link);
  }
}

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.ctrlKey && !event.metaKey && !event.target.matches("input:not([type=checkbox]), textarea, select")) {
    event.preventDefault();
    document.getElementById("find")?.focus();
  }
});

for (const link of all("#thorough")) finishSearch(link);
for (const line of all(".faulty").slice(0, 1)) line.parentElement.scrollTop = line.offsetTop - line.parentElement.clientHeight / 2;
