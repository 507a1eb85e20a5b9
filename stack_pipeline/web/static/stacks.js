// Conveniences only: every page also works without this file.

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];

async function followRun(button) {
  for (;;) {
    await new Promise((resume) => setTimeout(resume, 1000));
    const run = await fetch("/api/discussions/analyze/status")
      .then((response) => (response.ok ? response.json() : null))
      .catch(() => null); // The server may be restarting.
    if (!run) continue;
    if (run.status !== "running") return showEnd(button, run);
    one("[data-percent]").textContent = `${Math.floor(100 * run.progress)}%`;
    if (run.progress) one("progress")?.setAttribute("value", run.progress);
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
    timezone.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
  }
  const send = () => {
    const bytes = [...files.files].reduce((sum, file) => sum + file.size, 0);
    const isTooLarge = bytes > files.dataset.mostBytes;
    files.setCustomValidity(isTooLarge ? "Too large for the page: give it to `stacks run`." : "");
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

function step(forwards) {
  const side = forwards ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const ahead = all("[data-step]").filter(
    (stop) => document.activeElement.compareDocumentPosition(stop) & side && !stop.closest(".dim"),
  );
  ahead.at(forwards ? 0 : -1)?.focus();
}

const SHORTCUTS = new Map([
  ["j", () => step(true)],
  ["k", () => step(false)],
  ["/", () => (one("[data-search]") ? one("[data-search]").select() : location.assign("/search"))],
]);

addEventListener("keydown", (event) => {
  const isTyping = event.target.closest("input, textarea, select");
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
});
addEventListener("pageshow", () => all("form").forEach((form) => (form.ariaBusy = null)));

all("[data-running]").forEach(followRun);
all("[data-upload]").forEach(acceptDrops);
all("[data-focus]").forEach(dimOnClick);
