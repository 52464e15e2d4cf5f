// What an action changed, or what a new page shows, in a few lines.

const MAX_CHANGED_ROOTS = 300;
const MAX_REPORT = 1500;
const MAX_FIELDS_TOLD = 5;
const SMALL_PAGE = 1200;
const BUTTON_ROLES = words("button link menuitem tab");
const MESSAGES = `[role=alert], [role=status], [role=dialog], [role=alertdialog], dialog, .alert, .error, .errornote, .errorlist,
  .success, .warning, .notice, .flash, .toast, ul.messagelist, .message, .messages, .invalid-feedback`;

function within(limit, lines) {
  const kept = [];
  for (const line of lines) {
    if ((limit -= line.length) < 0)
      return [
        ...kept,
        ...(kept.length || /[\x01\x03]/.test(line) ? [] : [`${line.slice(0, MAX_VALUE)}…"`]),
        `(${lines.length - kept.length} more lines: read the page)`,
      ];
    kept.push(line.trim().replace(/\x03\d+\x04/, ""));
  }
  return kept;
}

const outermost = (elements) =>
  [...elements].filter((element) => !closest(parentOf(element), (outer) => elements.has(outer)));
const linesOfAll = (elements) =>
  elements.flatMap((element) => new Outline().addAll(itemsOf(element), 0).lines);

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
  const shown = (selector) => [...document.querySelectorAll(selector)].filter(isShown);
  // A heading that holds a link is often the site's logo, and the same on every page.
  const heading = shown("h1:not(:has(a[href]), a *)").at(-1) ?? shown("h2")[0] ?? shown("h1").at(-1);
  const lines = within(
    SMALL_PAGE / 2,
    linesOfAll(outermost(new Set([heading, ...messages].filter(Boolean)))),
  );
  return lines.length ? [...lines, "(read the page for more)"] : [];
}

/** A changed text with the few words around it, or alone if it stands among other things. Null for a comment. */
function withItsSentence(node) {
  const parent = parentOf(node);
  if (!(node instanceof Text && parent)) return node instanceof Element ? node : null;
  return parent.textContent.length <= MAX_NAME && parent !== document.body && !parent.querySelector(FOCUSABLE)
    ? parent
    : node;
}

function changedLines() {
  const revealed = watch.hidden.filter((element) => isDisplayed(element) && !isFolded(element));
  const changed = [...watch.changed].filter((node) => node.isConnected).map(withItsSentence);
  // A change inside a control or a row is told with the whole of it.
  const wholes = [...revealed, ...changed]
    .filter(Boolean)
    .slice(0, MAX_CHANGED_ROOTS)
    .map((node) => {
      const whole =
        controlAround(node) ?? closest(node, (outer) => outer.matches("tr, [role=alert], [role=status]"));
      return whole && whole.textContent.length < MAX_REPORT ? whole : node;
    });
  const roots = outermost(new Set(wholes)).filter((node) => node !== watch.told);
  const isMessage = (node) =>
    node instanceof Element && (node.matches(MESSAGES) || node.querySelector(MESSAGES));
  const order = (a, b) => (a.compareDocumentPosition(b) & Node.DOCUMENT_POSITION_FOLLOWING ? -1 : 1);
  const { true: messages = [], false: others = [] } = Object.groupBy(roots.sort(order), (element) =>
    Boolean(isMessage(element)),
  );
  return within(MAX_REPORT, linesOfAll([...messages, ...others]));
}

function scrollNote() {
  const scroller = watch.scroller instanceof Element ? watch.scroller : document.scrollingElement;
  const extent = scroller.scrollHeight - scroller.clientHeight;
  const across = scroller.scrollLeft ? `, ${Math.round(scroller.scrollLeft)} across` : "";
  return `Now ${Math.round(scroller.scrollTop)} of ${extent} pixels down${across}.`;
}

/** The fields that the page itself has filled in, ticked or cleared. */
function otherFieldsNotes() {
  const isNews = ([field, before]) =>
    heldBy(field) !== before &&
    field !== watch.subject &&
    (field.type !== "radio" || field.checked) &&
    standIn(field);
  const fields = [...watch.held].filter(isNews).map(([field]) => field);
  if (fields.length > MAX_FIELDS_TOLD) return ["Several other fields changed too."];
  return fields.map((field) => `Also now ${headOf(itemOf(field), { withOptions: false })}.`);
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
  if (invalid?.isConnected && focus === invalid)
    notes.push(`The form was not sent: ${headOf(itemOf(invalid))} says ${quote(invalid.validationMessage)}.`);
  else if (focus && focus !== watch.focus && focus !== subject && controlAround(focus) === focus) {
    notes.push(`Focus is on ${headOf(itemOf(focus), { withOptions: false })}.`);
    watch.held.delete(focus);
  }
  notes.push(...otherFieldsNotes());
  const closed = watch.layers.find((layer) => !isDisplayed(layer));
  if (closed) notes.push(`The ${roleOf(closed) === "menu" ? "menu" : "dialog"} closed.`);
  return notes;
}

function report(isNew) {
  refresh();
  const page = {
    title: tidy(document.title),
    status: performance.getEntriesByType("navigation")[0]?.responseStatus ?? 0,
  };
  if (isNew) return { ...page, lines: overview() };
  noteMutations(observer.takeRecords());
  observer.disconnect();
  watch.isOpen = false;
  watch.intended = null;
  const [notes, lines] = [actionNotes(), changedLines()];
  if (watch.hasRemoved && !lines.length && !notes.length) notes.push("Something was removed from the page.");
  const { printed, failed } = askTracker("end") ?? {};
  if (printed) notes.push("The page tried to print, which is refused. Look for a download instead.");
  if (failed) notes.push(`The page's request failed: ${shorten(tidy(String(failed)), MAX_NAME)}.`);
  const missed =
    watch.landed === false &&
    "The page moved or covered the element just as it was pressed, so nothing was clicked. Read the page and try again.";
  const { downloads, mutations } = watch;
  return {
    ...page,
    notes,
    lines,
    downloads,
    mutations,
    isButton: Boolean(watch.subject) && BUTTON_ROLES.has(roleOf(watch.subject)),
    scroll: watch.scroller && scrollNote(),
    refusal: watch.refusal || missed || typingRefusal(lines.length > 0),
  };
}
