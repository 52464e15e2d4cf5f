// Watches one action: when its effects have settled, and what it changed.

const MAX_SURVEYED = 4000;
const MAX_SURVEYED_ROWS = 25;
const MAX_CHANGED_ROOTS = 300;
const MAX_REPORT = 1500;
const SMALL_PAGE = 1200;
const MAX_QUIET_TURNS = 10;
const SKIPPABLE_ANIMATION = 1000;
const MESSAGES = `[role=alert], [role=status], [role=dialog], [role=alertdialog], dialog, .alert, .error, .errornote, .errorlist,
  .success, .warning, .notice, .flash, .toast, ul.messagelist, .invalid-feedback`;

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
  return [...touchedFields].filter((field) => field.isConnected && field !== except && !isSecret(field)).flatMap((field) => {
    const [label, name] = [fieldName(field), field.getAttribute("name") ?? ""];
    if (isNativeToggle(field)) return field.checked ? [[label, name, field.value, "checked"]] : [];
    const shown = shownValue(field);
    return [[label, name, isSelect(field) ? [...field.selectedOptions].map((option) => option.value).join(", ") : shown, shown]];
  });
}

const isDisplayed = (element) => element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
const isFolded = (element) => element.firstChild && element.clientHeight === 0 && element.scrollHeight > 0;

/** The outermost hidden elements, and the shadow roots. A style rule can reveal the former with no mutation. */
function survey(subject) {
  const [hidden, roots, queue] = [[], [document], document.body ? [document.body] : []];
  for (let index = 0, rows = 0; index < queue.length && index < MAX_SURVEYED; index++) {
    const element = queue[index];
    if (isSelect(element) || element instanceof SVGElement) continue;
    if (isInput(element)) isSecret(element);
    const isOpen = isDisplayed(element) ? !(element instanceof HTMLDivElement && isFolded(element)) : getComputedStyle(element).display === "contents";
    if (!isOpen) hidden.push(element);
    // In a long table, only the row that is acted on is likely to reveal something.
    if (element instanceof HTMLTableRowElement && ++rows > MAX_SURVEYED_ROWS && !element.contains(subject)) continue;
    const shadow = isOpen && shadowOf(element);
    if (shadow) roots.push(shadow);
    for (const parent of isOpen ? [element, shadow] : []) {
      for (let child = parent?.firstElementChild; child; child = child.nextElementSibling) queue.push(child);
    }
  }
  return { hidden, roots };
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
const stateLine = (element) => [...valueNotes({ element, role: roleOf(element) }), ...statesOf(element, roleOf(element))].join();

/** Start watching. Returns what an approver is told of the action. */
function beginAction(subject, isHover) {
  const { hidden, roots } = survey(subject);
  const dialogs = [...document.querySelectorAll("dialog, [role=dialog], [role=alertdialog]")].filter(isDisplayed);
  watch = { isOpen: true, subject, hidden, dialogs, changed: new Set(), mutations: 0, downloads: 0, scrolls: 0 };
  watch.before = subject && stateLine(subject);
  watch.focus = focusedElement();
  observer.disconnect();
  for (const root of roots) observer.observe(root, { subtree: true, childList: true, characterData: true, attributes: true });
  // Added anew each time, since `document.open()` drops a window's listeners.
  for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "dblclick", "auxclick", "contextmenu"]) addEventListener(type, guardPress, true);
  for (const type of ["beforeinput", "paste", "drop", "copy", "cut"]) addEventListener(type, guardSecrets, true);
  for (const type of ["click", "auxclick"]) addEventListener(type, openInNewTab);
  addEventListener("input", noteEntry, true);
  addEventListener("scroll", noteScroll, true);
  addEventListener("invalid", noteInvalid, true);
  window.navigation?.addEventListener("navigate", noteDownload);
  askTracker("begin", isHover);
  return { control: subject ? titleOf(itemOf(subject)) : "", entries: entries() };
}

function noteInvalid({ target }) {
  watch.invalid ??= target;
}

const nextEvent = (target, type) => new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));

function nextTask() {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(0);
  return new Promise((resolve) => (port1.onmessage = resolve));
}

/** Jump short animations to their end instead of sitting through them. True if one may have moved something. */
function skipAnimations() {
  const isShort = (animation) => animation.playState === "running" && animation.playbackRate > 0 && animation.effect.getComputedTiming().endTime <= SKIPPABLE_ANIMATION;
  const animations = document.getAnimations().filter(isShort);
  for (const animation of animations) animation.finish();
  return animations.some((animation) => !/color|shadow|background|border|outline/.test(animation.transitionProperty ?? ""));
}

async function settle({ scrolls: mayScroll, isNew }) {
  if (document.readyState !== "complete") await nextEvent(window, "load");
  for (let turn = 0; turn < MAX_QUIET_TURNS; turn++) {
    // Scrolling is reported, and goes on, frame by frame.
    for (let scrolls = -1; mayScroll && scrolls !== watch.scrolls; await nextFrame().then(nextFrame)) scrolls = watch.scrolls;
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
  if (window !== top || !document.querySelector("script[src]") || document.body?.innerText.trim()) return false;
  refresh();
  return !pageItems(true).length;
}

/** Stop waiting. Null while the document itself is still arriving. */
function giveUp({ isNew }) {
  if (document.readyState === "loading") return null;
  watch.isImpatient = true;
  const requests = askTracker("giveUp");
  return { ...report(isNew), waitingFor: Array.isArray(requests) ? requests.slice(0, 3).map(unseen) : [] };
}

function within(limit, lines) {
  const kept = [];
  for (const line of lines) {
    if ((limit -= line.length) < 0) return [...kept, ...(kept.length || /[\x01\x03]/.test(line) ? [] : [`${line.slice(0, MAX_VALUE)}…"`]), `(${lines.length - kept.length} more lines: read the page)`];
    kept.push(line.trim().replace(/\x03\d+\x04/, ""));
  }
  return kept;
}

const outermost = (elements) => [...elements].filter((element) => !closest(parentOf(element), (outer) => elements.has(outer)));
const linesOfAll = (elements) => elements.flatMap((element) => new Outline().addAll(itemsOf(element), 0).lines);

/** What a new page is: all of it if it is small, or else its heading and its messages. */
function overview() {
  if (!document.body) return [];
  const main = document.querySelector("main, [role=main]");
  const messages = [...document.querySelectorAll(MESSAGES)].slice(0, 20);
  const whole = main && isShown(main) ? main : document.documentElement;
  if (whole.getElementsByTagName("*").length < 300) {
    const lines = linesOfAll(outermost(new Set([...messages, whole])));
    if (lines.join("").length <= SMALL_PAGE) return within(SMALL_PAGE, lines);
  }
  const heading = [...document.querySelectorAll("h1")].findLast(isShown) ?? [...document.querySelectorAll("h2")].find(isShown);
  return [...within(SMALL_PAGE / 2, linesOfAll(outermost(new Set([heading, ...messages].filter(Boolean))))), "(read the page for more)"];
}

/** A changed text with the few words around it, or alone if it stands among other things. Null for a comment. */
function withItsSentence(node) {
  const parent = parentOf(node);
  if (!(node instanceof Text && parent)) return node instanceof Element ? node : null;
  return parent.textContent.length <= MAX_NAME && parent !== document.body && !parent.querySelector(FOCUSABLE) ? parent : node;
}

function changedLines() {
  const revealed = watch.hidden.filter((element) => isDisplayed(element) && !isFolded(element));
  const changed = [...watch.changed].filter((node) => node.isConnected).map(withItsSentence);
  // A change inside a control or a row is told with the whole of it.
  const wholes = [...revealed, ...changed].filter(Boolean).slice(0, MAX_CHANGED_ROOTS).map((node) => {
    const whole = controlAround(node) ?? closest(node, (outer) => outer.matches("tr, [role=alert], [role=status]"));
    return whole && whole.textContent.length < MAX_REPORT ? whole : node;
  });
  const roots = outermost(new Set(wholes)).filter((node) => node !== watch.told);
  const isMessage = (node) => node instanceof Element && (node.matches(MESSAGES) || node.querySelector(MESSAGES));
  const order = (a, b) => (a.compareDocumentPosition(b) & Node.DOCUMENT_POSITION_FOLLOWING ? -1 : 1);
  const { true: messages = [], false: others = [] } = Object.groupBy(roots.sort(order), (element) => Boolean(isMessage(element)));
  return within(MAX_REPORT, linesOfAll([...messages, ...others]));
}

function scrollNote() {
  const scroller = watch.scroller instanceof Element ? watch.scroller : document.scrollingElement;
  const extent = scroller.scrollHeight - scroller.clientHeight;
  const across = scroller.scrollLeft ? `, ${Math.round(scroller.scrollLeft)} across` : "";
  return `Now ${Math.round(scroller.scrollTop)} of ${extent} pixels down${across}.`;
}

function actionNotes() {
  const { subject, invalid } = watch;
  const focus = focusedElement();
  const notes = [];
  if (subject?.isConnected && touchedFields.has(subject) && !isNativeToggle(subject)) keepRowRefs(subject);
  if (subject?.isConnected && stateLine(subject) !== watch.before) {
    watch.told = subject;
    notes.push(`Now ${headOf(itemOf(subject), { withOptions: false })}.`);
  }
  if (invalid?.isConnected && focus === invalid) notes.push(`The form was not sent: ${headOf(itemOf(invalid))} says ${quote(invalid.validationMessage)}.`);
  else if (focus && focus !== watch.focus && focus !== subject && controlAround(focus) === focus) notes.push(`Focus is on ${headOf(itemOf(focus), { withOptions: false })}.`);
  if (watch.dialogs.some((dialog) => !isDisplayed(dialog))) notes.push("The dialog closed.");
  return notes;
}

function report(isNew) {
  refresh();
  const page = { title: tidy(document.title), status: performance.getEntriesByType("navigation")[0]?.responseStatus ?? 0 };
  if (isNew) return { ...page, lines: overview() };
  noteMutations(observer.takeRecords());
  observer.disconnect();
  watch.isOpen = false;
  watch.intended = null;
  const [notes, lines] = [actionNotes(), changedLines()];
  if (watch.hasRemoved && !lines.length && !notes.length) notes.push("Something was removed from the page.");
  if (askTracker("end") === true) notes.push("The page tried to print, which is refused. Look for a download instead.");
  const missed = watch.landed === false && "The page moved or covered the element just as it was pressed, so nothing was clicked. Read the page and try again.";
  const { downloads, mutations } = watch;
  return { ...page, notes, lines, downloads, mutations, scroll: watch.scroller && scrollNote(), refusal: watch.refusal || missed || null };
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
