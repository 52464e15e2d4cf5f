// Watches one action: what it touches, and when its effects have settled.

const MAX_SURVEYED = 4000;
const MAX_SURVEYED_ROWS = 25;
const MAX_QUIET_TURNS = 10;
const STILL_FRAMES = 3;
const UNDRAWN_FRAME = 300; // A frame that is off screen is never drawn.
const SKIPPABLE_ANIMATION = 1000;

const BROKE_OFF = "The page broke off before its end, so part of it is missing. Reload it.";

let watch = { isOpen: false };
const touchedFields = new Set();

function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

function noteEntry(event) {
  const field = isNativeField(event.target) ? event.target : focusedElement();
  if (watch.isOpen && field) touchedFields.add(field);
}

/** [label, name, value, shown] for each field that the agent has filled in. */
function entries(except) {
  return [...touchedFields]
    .filter((field) => field.isConnected && field !== except && !isSecret(field))
    .flatMap((field) => {
      const [label, name] = [fieldName(field), field.getAttribute("name") ?? ""];
      if (isNativeToggle(field)) return field.checked ? [[label, name, field.value, "checked"]] : [];
      const shown = shownValue(field);
      return [
        [
          label,
          name,
          isSelect(field) ? [...field.selectedOptions].map((option) => option.value).join(", ") : shown,
          shown,
        ],
      ];
    });
}

const isDisplayed = (element) => element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
const shownDialogs = () =>
  [...document.querySelectorAll("dialog, [role=dialog], [role=alertdialog]")].filter(isDisplayed);
const heldBy = (field) => (isNativeToggle(field) ? field.checked : field.value);
const isFolded = (element) => element.firstChild && element.clientHeight === 0 && element.scrollHeight > 0;

/** The shadow roots, and what can change with no mutation: the outermost hidden elements, and fields' values. */
function survey(subject) {
  const [hidden, roots, queue] = [[], [document], document.body ? [document.body] : []];
  const held = new Map();
  for (let index = 0, rows = 0; index < queue.length && index < MAX_SURVEYED; index++) {
    const element = queue[index];
    if (isNativeField(element) && !isSecret(element)) held.set(element, heldBy(element));
    if (isSelect(element) || element instanceof SVGElement) continue;
    const isOpen = isDisplayed(element)
      ? !(element instanceof HTMLDivElement && isFolded(element))
      : getComputedStyle(element).display === "contents";
    if (!isOpen) hidden.push(element);
    // In a long table, only the row that is acted on is likely to reveal something.
    if (element instanceof HTMLTableRowElement && ++rows > MAX_SURVEYED_ROWS && !element.contains(subject))
      continue;
    const shadow = isOpen && shadowOf(element);
    if (shadow) roots.push(shadow);
    for (const parent of isOpen ? [element, shadow] : []) {
      for (let child = parent?.firstElementChild; child; child = child.nextElementSibling) queue.push(child);
    }
  }
  return { hidden, roots, held };
}

function noteMutations(records) {
  watch.mutations += records.length;
  for (const { type, target, addedNodes, removedNodes, attributeName } of records) {
    if (type === "characterData" || attributeName === "disabled") watch.changed.add(target);
    for (const node of addedNodes) watch.changed.add(node);
    watch.hasRemoved ||= [...removedNodes].some((node) => node.textContent.trim());
  }
}
const observer = new MutationObserver(noteMutations);

function noteDownload(event) {
  if (event.downloadRequest !== null) watch.downloads++;
}

const noteScroll = ({ target }) => watch.isOpen && ((watch.scroller = target), watch.scrolls++);
const noteScrollEnd = () => (watch.scrollsAtEnd = watch.scrolls);
const stateLine = (element) =>
  [...valueNotes({ element, role: roleOf(element) }), ...statesOf(element, roleOf(element))].join();

/** Start watching. Returns what an approver is told of the action. */
function beginAction(subject, isHover) {
  const { hidden, roots, held } = survey(subject);
  watch = {
    isOpen: true,
    subject,
    hidden,
    held,
    layers: [...shownDialogs(), ...[...document.querySelectorAll("[role=menu]")].filter(isDisplayed)],
    changed: new Set(),
    mutations: 0,
    downloads: 0,
    scrolls: 0,
  };
  watch.before = subject && stateLine(subject);
  watch.focus = focusedElement();
  observer.disconnect();
  for (const root of roots)
    observer.observe(root, { subtree: true, childList: true, characterData: true, attributes: true });
  // Added anew each time, since `document.open()` drops a window's listeners.
  for (const type of [
    "pointerdown",
    "mousedown",
    "pointerup",
    "mouseup",
    "click",
    "dblclick",
    "auxclick",
    "contextmenu",
  ])
    addEventListener(type, guardPress, true);
  for (const type of ["beforeinput", "paste", "drop", "copy", "cut"])
    addEventListener(type, guardSecrets, true);
  for (const type of ["click", "auxclick"]) addEventListener(type, openInNewTab);
  addEventListener("input", noteEntry, true);
  addEventListener("scroll", noteScroll, true);
  addEventListener("scrollend", noteScrollEnd, true);
  addEventListener("invalid", noteInvalid, true);
  window.navigation?.addEventListener("navigate", noteDownload);
  askTracker("begin", isHover);
  return { control: subject ? titleOf(itemOf(subject)) : "", entries: entries() };
}

function noteInvalid({ target }) {
  watch.invalid ??= target;
}

const nextEvent = (target, type) =>
  new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));

function nextTask() {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(0);
  return new Promise((resolve) => (port1.onmessage = resolve));
}

/** Jump short animations to their end instead of sitting through them. True if one may have moved something. */
function skipAnimations() {
  const isShort = (animation) =>
    animation.playState === "running" &&
    animation.playbackRate > 0 &&
    animation.effect.getComputedTiming().endTime <= SKIPPABLE_ANIMATION;
  const animations = document.getAnimations().filter(isShort);
  for (const animation of animations) animation.finish();
  return animations.some(
    (animation) => !/color|shadow|background|border|outline/.test(animation.transitionProperty ?? ""),
  );
}

/** A document that a script has opened for writing is "loading" too, until a `close()` that may never come. */
function isArriving() {
  const [timing] = performance.getEntriesByType("navigation");
  return (
    document.readyState === "loading" && Boolean(timing?.name.startsWith("http")) && !timing.domInteractive
  );
}

/** Scrolling is reported, and goes on, frame by frame. */
async function scrollingEnded() {
  let still = 0;
  do {
    const { scrolls } = watch;
    await intersectionsTold();
    still = scrolls === watch.scrolls ? still + 1 : 0;
  } while (still < STILL_FRAMES && watch.scrollsAtEnd !== watch.scrolls);
}

/** The end of the next frame, when a list that loads more as it comes into view has been told. */
function intersectionsTold() {
  return new Promise((resolve) => {
    const once = new IntersectionObserver(() => (once.disconnect(), resolve()));
    once.observe(document.documentElement);
    setTimeout(resolve, UNDRAWN_FRAME);
  });
}

async function settle({ scrolls: mayScroll, isNew }) {
  if (isArriving() || document.readyState === "interactive") await nextEvent(window, "load");
  if (mayScroll) await scrollingEnded();
  for (let turn = 0; turn < MAX_QUIET_TURNS; turn++) {
    const { mutations } = watch;
    await nextTask();
    const wasBusy = askTracker("isBusy") === true;
    while (askTracker("isBusy") === true) await nextEvent(performance, "cordon:idle").then(nextTask);
    if (skipAnimations()) await nextFrame();
    else if (!wasBusy && mutations === watch.mutations) break;
  }
  // An application that is still starting shows nothing, or only a splash screen.
  if (isNew && !watch.isImpatient && isStarting()) return stirred().then(() => settle({ isNew }));
  return report(isNew);
}

function isStarting() {
  if (window !== top || !document.querySelector("script[src]") || document.body?.innerText.trim())
    return false;
  refresh();
  return !pageItems(true).length;
}

/** Stop waiting. Null while the document itself is still arriving. */
function giveUp({ isNew, hasStopped }) {
  if (isArriving()) return hasStopped ? { ...report(isNew), refusal: BROKE_OFF } : null;
  watch.isImpatient = true;
  const requests = askTracker("giveUp");
  return { ...report(isNew), waitingFor: Array.isArray(requests) ? requests.slice(0, 3).map(unseen) : [] };
}

/** Resolves when the document changes, or soon in any case, since a frame or a style may have. */
function stirred() {
  return new Promise((resolve) => {
    const once = new MutationObserver(() => setTimeout(finish, 20));
    const finish = () => (once.disconnect(), resolve());
    once.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
    setTimeout(finish, 200);
  });
}
