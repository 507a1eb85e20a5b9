// Conveniences only: every page also works without this file.
// It runs before the page's body is read, so no key, click or form comes before its listeners.
"use strict";

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];

async function followRun(button) {
  const outlook = one("[data-outlook]");
  const [usualLabel, usualOutlook] = [button, outlook].map((part) => [...(part?.childNodes ?? [])]);
  const percent = button.querySelector("[data-percent]");
  for (;;) {
    await new Promise((resume) => setTimeout(resume, 1000));
    const response = await fetch("/api/discussions/analyze/status").catch(() => null);
    const run = response?.ok ? await response.json().catch(() => null) : null;
    button.classList.toggle("busy", run !== null);
    one("progress")?.toggleAttribute("hidden", !run);
    if (!run) {
      const trouble = response?.status === 401 ? "You are signed out" : "The server does not answer";
      button.replaceChildren(trouble);
      outlook?.replaceChildren(`${trouble}, so this page cannot tell how the run is doing.`);
      continue;
    }
    button.replaceChildren(...usualLabel);
    outlook?.replaceChildren(...usualOutlook);
    if (run.status !== "running") return showEnd(button, run);
    percent.textContent = `${Math.floor(100 * run.progress)}%`;
    if (run.progress) one("progress")?.setAttribute("value", run.progress);
  }
}

// The page is fetched again and again, so that the steps can change without a reload.
async function followResearch(steps) {
  for (;;) {
    await new Promise((resume) => setTimeout(resume, 700));
    const text = await fetch(location.href).then((response) => response.text()).catch(() => null);
    if (text === null) continue;
    const now = new DOMParser().parseFromString(text, "text/html").querySelector("[data-research]");
    if (!now) return location.reload();
    steps.append(...[...now.children].slice(steps.children.length));
  }
}

function showEnd(button, run) {
  if (one("[data-reload-when-done]")) return location.reload();
  // Any other page is being read, so it stays as it is.
  const wentWell = run.status === "completed";
  button.className = "button primary";
  button.textContent = wentWell ? "Done: catch up" : "The run stopped";
  button.href = wentWell ? "/" : "/analysis";
}

function acceptDrops(form) {
  const { files, timezone } = form.elements;
  if (timezone && "ownZone" in timezone.dataset) {
    const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
    if ([...timezone.options].some((zone) => zone.value === own)) timezone.value = own;
  }
  const send = () => {
    const bytes = [...files.files].reduce((sum, file) => sum + file.size, 0);
    const isTooLarge = bytes > files.dataset.mostBytes;
    files.setCustomValidity(isTooLarge ? "Too large for one upload: export a shorter period." : "");
    if (!form.reportValidity()) return;
    form.querySelector("strong").textContent = "Reading the export…";
    form.requestSubmit();
  };
  files.addEventListener("change", send);
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      event.preventDefault();
      form.classList.toggle("dragging", type === "dragover");
      if (type !== "drop") return;
      files.files = event.dataTransfer.files;
      send();
    });
  }
}

function focusStrand(day, id) {
  day.dataset.focus = id;
  for (const item of all("[data-strand]")) {
    const isChosen = id !== "" && item.dataset.strand === id;
    item.classList.toggle("dim", id !== "" && !isChosen);
    const entry = item.querySelector("[data-legend]");
    if (entry) entry.ariaCurrent = isChosen ? "true" : null;
  }
  const address = new URL(location);
  if (id) address.searchParams.set("focus", id);
  else address.searchParams.delete("focus");
  history.replaceState(null, "", address);
}

function dimOnClick(day) {
  day.addEventListener("click", (event) => {
    const id = event.target.closest("[data-strand]")?.dataset.strand;
    const link = event.target.closest("a");
    const isOtherLink = link && !link.matches(".dot, [data-legend]");
    if (!id || isOtherLink || (!link && !getSelection().isCollapsed)) return;
    event.preventDefault();
    focusStrand(day, day.dataset.focus === id ? "" : id);
    if (day.dataset.focus && link?.matches("[data-legend]")) {
      one(".row:not(.dim)").scrollIntoView({ block: "nearest" });
    }
  });
  addEventListener("keydown", (event) => event.key === "Escape" && focusStrand(day, ""));
}

function isInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

// From the focus, or else from what is on the screen, as after scrolling or Back.
function step(forwards) {
  const from = document.activeElement;
  const side = forwards ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const hasPlace = from && !from.matches("body, main") && isInView(from);
  const isAhead = (stop) => {
    if (hasPlace) return from.compareDocumentPosition(stop) & side;
    const { top, bottom } = stop.getBoundingClientRect();
    return forwards ? top >= 0 : bottom <= innerHeight;
  };
  const stops = all("[data-step]").filter((stop) => !stop.closest(".dim, details:not([open])"));
  stops.filter(isAhead).at(forwards ? 0 : -1)?.focus();
}

function closeMenus(but) {
  for (const menu of all(".menu[open], .scope[open]")) menu.open = menu.contains(but);
}

// Ticking off or marking one thing loads the page again, which must not lose the reader's place.
function keepPlace() {
  sessionStorage.setItem("place", JSON.stringify([location.pathname, scrollY]));
}

// A form that is refused comes back as it was filled in.
function keepDraft(form) {
  const typed = [...form.querySelectorAll("[name]:is(select, input:not([type]), [type=date], [type=number], [type=email], [type=url])")];
  const values = typed.filter((field) => field.autocomplete !== "off").map((field) => [field.name, field.value]);
  sessionStorage.setItem("draft", JSON.stringify([all("main form").indexOf(form), values]));
}

function restoreDraft() {
  const [place, values] = JSON.parse(sessionStorage.getItem("draft")) ?? [];
  sessionStorage.removeItem("draft");
  const form = one(".toast.bad") && all("main form")[place];
  if (!form) return;
  unfold(form);
  for (const [name, value] of values) {
    const field = form.elements[name];
    if (!field || field.value === value) continue;
    field.value = value;
    unfold(field);
  }
}

function unfold(element) {
  for (const fold of all("details")) fold.open ||= fold.contains(element);
}

function returnToPlace() {
  const [path, top] = JSON.parse(sessionStorage.getItem("place")) ?? [];
  sessionStorage.removeItem("place");
  if (path === location.pathname) scrollTo({ top });
}

const SHORTCUTS = new Map([
  ["j", () => step(true)],
  ["k", () => step(false)],
  ["/", () => (one("[data-search]") ? one("[data-search]").select() : location.assign("/search"))],
]);

addEventListener("keydown", (event) => {
  const isTyping = event.target.closest("input, textarea, select");
  if (event.key === "Escape") {
    closeMenus(null);
    if (isTyping) {
      event.preventDefault(); // or a search box would lose its words too
      event.target.blur();
    }
  }
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  if (!SHORTCUTS.has(event.key)) return;
  event.preventDefault();
  SHORTCUTS.get(event.key)();
});

// A second click while the first is on its way would correct, or pay, twice.
addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.target.ariaBusy === "true") event.preventDefault();
  event.target.ariaBusy = "true";
  if (event.target.matches("[data-stay]")) keepPlace();
  keepDraft(event.target);
});
addEventListener("click", (event) => {
  closeMenus(event.target);
  if (event.target.matches("a[data-stay]")) keepPlace();
  if (!event.target.matches("[data-dismiss]")) return;
  event.preventDefault();
  event.target.parentElement.remove();
});
addEventListener("pageshow", () => all("form").forEach((form) => (form.ariaBusy = null)));

addEventListener("DOMContentLoaded", () => {
  // So that Back and Reload get this address, and do not send the form again.
  if (one("[data-answers-a-form]")) history.replaceState(null, "", location.href);
  restoreDraft();
  returnToPlace();
  all("[data-running]").forEach(followRun);
  all("[data-research]").forEach(followResearch);
  all("[data-upload]").forEach(acceptDrops);
  all("[data-focus]").forEach(dimOnClick);
});
