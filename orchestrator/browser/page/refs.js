// Handles on elements. A handle stands for an element as it was read: frameworks reuse nodes for other
// content, so it also remembers what the element said and which row it was in. The host numbers the refs.

const MAX_ROW_TEXT = 400;
const ROWS = "tr, li, article, [role=row], [role=listitem], [role=article]";
const NOT_ROW_TEXT =
  "ul, ol, table, select, textarea, script, style, [contenteditable], [role=combobox], [role=listbox], [role=menu]";

const handles = [];
const handleOf = new WeakMap();

function isTwin(element, other) {
  return (
    other?.localName === element.localName &&
    other.classList[0] === element.classList[0] &&
    other.childElementCount === element.childElementCount &&
    other.firstElementChild?.localName === element.firstElementChild?.localName
  );
}

/** The texts of a row, without those of the lists and fields in it. */
const rowTexts = memoized((row) => {
  const texts = [];
  let length = 0;
  (function gather(element) {
    for (const child of childrenOf(element)) {
      if (length > MAX_ROW_TEXT) return;
      if (child instanceof Element && !child.matches(NOT_ROW_TEXT)) gather(child);
      else if (child instanceof Text && child.data.trim())
        length += texts[texts.push(child.data.trim()) - 1].length;
    }
  })(row);
  return texts;
});

/** The record that an element belongs to: a row, a list item, or one of a run of blocks that look alike. */
const rowAround = memoized((element) => {
  if (element.matches(ROWS)) return element;
  if (element === document.body || !parentOf(element)) return null;
  const repeats =
    isTwin(element, element.previousElementSibling) || isTwin(element, element.nextElementSibling);
  const isRecord = repeats && element.childElementCount > 0 && !element.matches("td, th, [role*=cell]");
  const says = (child) => !child.matches?.(`${FOCUSABLE}, script, style`) && child.textContent.trim();
  const saysMore = isRecord && [...element.childNodes].some(says);
  return saysMore ? element : rowAround(parentOf(element));
});

const rowOf = (element) => (parentOf(element) ? rowAround(parentOf(element)) : null);

function identityOf(element) {
  const role = roleOf(element);
  if (GROUP_ROLES.has(role) || role === "iframe") return role;
  const attributes = ["href", "name", "aria-label"].map((name) => element.getAttribute(name));
  if (!isNativeField(element) && !FIELD_ROLES.has(role))
    return [role, ...attributes, ...rowTexts(element)].join("\n");
  const labels = labelsOf(element).map((label) => rowTexts(label)[0]);
  return [
    ...attributes,
    ...labels,
    isNativeToggle(element) || role === "button" ? element.getAttribute("value") : "",
  ].join("\n");
}

const identityOfRow = memoized((row) => (row ? rowTexts(row).join("\n") : ""));
const rowIdentityOf = (element) => identityOfRow(rowOf(element));

function isCurrent(handle, element) {
  return handle.identity === identityOf(element) && handle.row === rowIdentityOf(element);
}

function idOf(element) {
  let handle = handleOf.get(element);
  if (!handle || !isCurrent(handle, element)) {
    handle = {
      id: handles.length,
      element: new WeakRef(element),
      identity: identityOf(element),
      row: rowIdentityOf(element),
    };
    handles.push(handle);
    handleOf.set(element, handle);
  }
  return handle.id;
}

/** A handle on some of an element's text. */
function idOfPart(element, part) {
  return handles.push({ ...handles[idOf(element)], id: handles.length, part }) - 1;
}

// Page text cannot hold these marks: `tidy` and `quote` take out control characters.
const markOf = (id) => `\x01${id}\x02`;
const refOf = (element) => markOf(idOf(element));
const frameMarkOf = (element) => `\x03${idOf(element)}\x04`;

/** The element itself, whatever has become of it. */
const nodeOf = (id) => handles[id].element.deref();

function elementOf(id) {
  const element = nodeOf(id);
  if (!element?.isConnected)
    throw new Refusal(`${markOf(id)} is stale: its element has left the page. Read the page again.`);
  if (isCurrent(handles[id], element)) return element;
  const row = rowOf(element);
  const where = row ? ` in ${quote(shorten(tidy(drawnText(row)), MAX_NAME))}` : "";
  throw new Refusal(
    `${markOf(id)} is stale: its element has changed, and is now ${headOf(itemOf(element))}${where}. Use that ref if it is what you meant, or read the page again.`,
  );
}

/** Typing into a row may change its totals. While it starts as it did, it is still the same row. */
function keepRowRefs(field) {
  const row = rowOf(field);
  const before = handleOf.get(field)?.row;
  if (!row || !before || before.split("\n")[0] !== rowTexts(row)[0]) return;
  const [old, now] = [before.split("\n"), rowTexts(row).join("\n").split("\n")];
  const wording = (texts) => texts.join().replace(/[\d.,\s]/g, "");
  if (wording(old) !== wording(now) && !old.every((text) => now.includes(text))) return;
  for (const element of row.querySelectorAll("*")) {
    const handle = handleOf.get(element);
    if (handle?.row === before) handle.row = rowIdentityOf(element);
  }
}
