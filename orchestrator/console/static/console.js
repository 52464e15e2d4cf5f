// What every page does: send its forms to the API, keep its live parts fresh, and show times locally.

const REFRESH = 1000;
const SETTLE = 500; // A button that has just appeared or moved takes no click that was meant for another.
const FORMATS = {
  moment: { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" },
  day: { weekday: "short", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" },
};
const OFFLINE = "The console has stopped, or can't be reached.";

const toast = document.getElementById("toast");
const sources = new WeakMap(); // Each live element's HTML, as the server sent it.
let toastTimer;
let latestFetch = 0;

function tell(text) {
  toast.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.textContent = ""), 6000);
}

function timeLeft(moment) {
  const seconds = Math.max(0, Math.round((moment - Date.now()) / 1000));
  if (seconds >= 3600) return `${Math.round(seconds / 3600)} h left`;
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left`;
}

function showTimes() {
  for (const time of document.querySelectorAll("time[data-style]")) {
    const [moment, format] = [new Date(time.dateTime), FORMATS[time.dataset.style]];
    time.textContent = format ? moment.toLocaleString([], format) : timeLeft(moment);
    if (format) delete time.dataset.style;
  }
}

/** What a live part looks like without the live parts inside it, which are brought up to date by themselves. */
function sourceOf(element) {
  const copy = element.cloneNode(true);
  for (const inner of copy.querySelectorAll("[data-live]")) inner.replaceChildren();
  return copy.outerHTML;
}

function remember(page) {
  for (const child of page.querySelectorAll("[data-live] > *")) sources.set(child, sourceOf(child));
}

/** Children that are unchanged stay, and so keep their focus, their scroll and what was typed into them. */
function update(part, fresh) {
  const current = Map.groupBy(part.children, (child) => sources.get(child));
  const wanted = [...fresh.children].map((child) => current.get(sources.get(child))?.shift() ?? child);
  const stale = [...current.values()].flat();
  const hadFocus = stale.some((child) => child.contains(document.activeElement));
  const hasChanged = stale.length > 0 || wanted.length !== part.children.length;
  part.className = fresh.className;
  for (const child of stale) child.remove();
  for (const [index, child] of wanted.entries())
    if (part.children[index] !== child) part.insertBefore(child, part.children[index] ?? null);
  if (hasChanged) holdButtons(part);
  // Never onto the next question's Approve.
  if (hadFocus) (part.querySelector(".holder button") ?? document.getElementById("main")).focus({ preventScroll: true });
}

function holdButtons(part) {
  for (const button of part.querySelectorAll(".ask button")) {
    button.ariaDisabled = "true";
    setTimeout(() => (button.ariaDisabled = null), SETTLE);
  }
}

export async function refresh() {
  const number = ++latestFetch;
  let response, html;
  try {
    response = await fetch(location.href);
    html = await response.text();
  } catch {
    return tell(OFFLINE);
  }
  if (response.redirected) return location.assign(response.url);
  if (!response.ok || number !== latestFetch) return;
  const page = new DOMParser().parseFromString(html, "text/html");
  remember(page);
  document.title = page.title;
  const log = document.querySelector("[data-follows]");
  const wasAtEnd = log && log.scrollHeight - log.scrollTop - log.clientHeight < 4;
  for (const { id } of document.querySelectorAll("[data-live]")) {
    const [part, fresh] = [document.getElementById(id), page.getElementById(id)];
    if (part && fresh) update(part, fresh);
  }
  if (wasAtEnd) log.scrollTop = log.scrollHeight;
  showTimes();
  document.dispatchEvent(new Event("refreshed"));
}

function bodyOf(form, submitter) {
  const body = {};
  for (const [name, value] of new FormData(form, submitter)) {
    if (name.startsWith("inputs.")) (body.inputs ??= {})[name.slice("inputs.".length)] = value;
    else body[name] = form.elements[name].type === "checkbox" || value;
  }
  return JSON.stringify(body);
}

async function post(form, submitter) {
  const headers = {
    "Content-Type": "application/json",
    "X-CSRF-Token": document.querySelector("meta[name=csrf-token]").content,
  };
  const response = await fetch(form.dataset.post, { method: "POST", headers, body: bodyOf(form, submitter) });
  const answer = response.status === 204 ? {} : await response.json();
  const alert = form.querySelector("[role=alert]");
  if (response.ok && form.dataset.then) return location.assign(form.dataset.then.replace("{id}", answer.id));
  if (!response.ok && alert) alert.textContent = answer.detail;
  else if (!response.ok) tell(answer.detail);
  await refresh();
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (!form.dataset.post) return;
  event.preventDefault();
  if (form.ariaBusy || submitter?.ariaDisabled) return;
  if (submitter?.dataset.confirm && !confirm(submitter.dataset.confirm)) return;
  form.ariaBusy = "true";
  await post(form, submitter).catch(() => tell(OFFLINE));
  form.ariaBusy = null;
});

async function keepFresh() {
  await refresh();
  setTimeout(keepFresh, document.hidden ? 5 * REFRESH : REFRESH);
}

remember(document);
showTimes();
if ("refreshes" in document.body.dataset) setTimeout(keepFresh, REFRESH / 4);
