// Parts marked data-live are refreshed, from this page or from the address in that attribute.
import { all, fetchPage } from "./page.js";

// replace does not lose the reader's place.
function replace(old, fresh) {
  const selection = getSelection();
  if (!selection.isCollapsed && selection.containsNode(old, true)) return;
  for (const details of all("details[id]", old)) fresh.querySelector("#" + details.id)?.toggleAttribute("open", details.open);
  if (old.isEqualNode(fresh)) return;
  // A click is lost if its target goes between press and release, and a form that is under way must stay busy.
  if (old.querySelector(":is(a, button):active, [aria-busy]")) return;
  const identity = (e) => [e.tagName, e.getAttribute("href"), e.value, e.form?.ariaLabel].join();
  const focused = old.contains(document.activeElement) && identity(document.activeElement);
  old.replaceWith(fresh);
  if (focused) all("a:not([tabindex]), button, summary", fresh).find((e) => identity(e) === focused)?.focus({ preventScroll: true });
}

async function refresh(address) {
  const offline = document.getElementById("offline");
  const parts = (within) => all(`${within} [data-live]`).filter((part) => part.dataset.live === address);
  if (!document.hidden) {
    try {
      const page = await fetchPage(address || location.href);
      for (const old of parts("body")) {
        const fresh = page.getElementById(old.id);
        if (fresh) replace(old, fresh);
      }
      offline.hidden = true;
    } catch (trouble) {
      if (offline.hidden) offline.replaceChildren(...trouble.parts, " What this page shows may be out of date.");
      offline.hidden = false;
    }
  }
  if (parts("main").length > 0) setTimeout(refresh, 2000, address);
}

for (const address of new Set(all("main [data-live]").map((part) => part.dataset.live))) setTimeout(refresh, address ? 300 : 2000, address);
