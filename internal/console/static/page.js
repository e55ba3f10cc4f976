// What the other scripts share.

export const all = (selector, root = document) => [...root.querySelectorAll(selector)];

export const element = (name, properties, ...children) => {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
};

// A Trouble is told to the operator, as text and perhaps a link.
export class Trouble extends Error {
  constructor(...parts) {
    super();
    this.parts = parts;
  }
}

// request asks the console for a page, whatever its status.
export async function request(address, options = {}) {
  try {
    const response = await fetch(address, { ...options, headers: { "X-Requested-With": "fetch" } });
    return { response, page: new DOMParser().parseFromString(await response.text(), "text/html") };
  } catch {
    throw new Trouble("The engine does not answer.");
  }
}

export function refusal(response, page) {
  if (response.status !== 401) return new Trouble(page.querySelector("main .reason")?.textContent ?? `The answer was ${response.status} ${response.statusText}.`);
  return new Trouble("You have been signed out. ", element("a", { href: "/sign-in", target: "_blank" }, "Sign in, in another tab"), ", and then go on here.");
}

export async function fetchPage(address) {
  const { response, page } = await request(address);
  if (!response.ok) throw refusal(response, page);
  return page;
}
