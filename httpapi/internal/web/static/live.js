"use strict";

// Keeps a live page current. Only what has changed is replaced, so the focus, a selection and an open fold stay.
const pause = 1500;

function keyOf(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  return [node.nodeName, node.id, node.dataset.key, node.getAttribute("href"), node.matches("p") && node.className].join(" ");
}

function patchAttributes(shown, fresh) {
  for (const {name} of [...shown.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const {name, value} of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
}

function patchChildren(shown, fresh) {
  const children = [...fresh.childNodes], keys = children.map(keyOf);
  let next = shown.firstChild;
  const dropNext = () => {
    const gone = next;
    next = next.nextSibling;
    gone.remove();
  };
  children.forEach((child, i) => {
    // Line breaks stand between all elements, so one of them is no reason to keep another.
    const isNeeded = node => node.nodeType === Node.ELEMENT_NODE ? keys.includes(keyOf(node), i) : child.nodeType === node.nodeType;
    while (next && !isNeeded(next)) dropNext();
    if (next && keyOf(next) === keys[i]) {
      patch(next, child);
      next = next.nextSibling;
    } else {
      shown.insertBefore(child, next);
    }
  });
  while (next) dropNext();
}

function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    shown.data = fresh.data;
  } else if (!shown.matches("details[open]:has(form)")) {
    // An open form keeps the release that it was opened for, so the server refuses it if the head has moved on.
    patchAttributes(shown, fresh);
    patchChildren(shown, fresh);
  }
}

async function refresh() {
  const main = document.querySelector("main[data-live]");
  if (!main) return;
  if (!document.hidden) {
    try {
      const response = await fetch(location.href, {signal: AbortSignal.timeout(10000)});
      if (response.redirected) return location.reload();
      // The next try may succeed, so a passing failure must not take the page's place.
      if (response.status >= 500 || response.status === 429) throw new Error(response.statusText);
      patch(main, new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main"));
      document.getElementById("stale").hidden = true;
    } catch {
      document.getElementById("stale").hidden = false;
    }
  }
  setTimeout(refresh, pause);
}

setTimeout(refresh, pause);
