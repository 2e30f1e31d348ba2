"use strict";

// Keeps a live page current, but never under someone who is using it.
const pause = 1500;

function isInUse(main) {
  return document.hidden || main.querySelector("details[open]") || !getSelection().isCollapsed ||
    (main.contains(document.activeElement) && document.activeElement.matches(":focus-visible"));
}

async function refresh() {
  const main = document.querySelector("main[data-live]");
  if (!main) return;
  if (!isInUse(main)) {
    try {
      const response = await fetch(location.href, {signal: AbortSignal.timeout(10000)});
      if (response.redirected) return location.reload();
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
      if (fresh.outerHTML !== main.outerHTML && !isInUse(main)) main.replaceWith(fresh);
      document.getElementById("stale").hidden = true;
    } catch {
      document.getElementById("stale").hidden = false;
    }
  }
  setTimeout(refresh, pause);
}

setTimeout(refresh, pause);
