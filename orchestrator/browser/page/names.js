// What an element is called.

const MAX_NAME = 150;
const MAX_UNSEEN_NAME = 100; // A name that is not drawn gets little room: it could carry planted text.

/** The text that is drawn inside an element, without that of the fields in it. */
function drawnText(element) {
  const look = lookOf(element);
  if (look.gone || isNativeField(element)) return "";
  let text = "";
  for (const child of childrenOf(element)) {
    if (child instanceof Element) text += drawnText(child);
    else if (child instanceof Text && (!child.data.trim() || placeOfText(child, element) !== null))
      text += child.data;
  }
  return look.display === "inline" && tagOf(element) !== "br" ? text : ` ${text} `;
}

const unseen = (text) => (text ? shorten(tidy(text), MAX_UNSEEN_NAME) : "");
/** What a screen reader would say of an element that draws no text. */
const undrawnText = (element) => (lookOf(element).gone ? element.textContent : (element.innerText ?? ""));
const labelText = (label) =>
  tidy(drawnText(label)) || unseen(label.querySelector("img[alt]")?.alt ?? undrawnText(label));

// `element.labels` searches the whole document each time, which is quadratic on a long form.
const labelsIn = memoized((root) => Map.groupBy(root.querySelectorAll("label"), (label) => label.control));
const labelsOf = (element) => labelsIn(element.getRootNode()).get(element) ?? [];

function authoredName(element) {
  const ids = element.getAttribute("aria-labelledby")?.split(/\s+/);
  if (!ids) return unseen(element.getAttribute("aria-label"));
  const labels = ids.map((id) => element.getRootNode().getElementById?.(id)).filter(Boolean);
  return tidy(labels.map(labelText).join(" ")) || unseen(element.getAttribute("aria-label"));
}

/** The short text that stands before a field, or after a checkbox, on a page that ties no labels. */
function neighbouringText(field) {
  const step = isNativeToggle(field) ? "nextSibling" : "previousSibling";
  for (let node = field, depth = 0; node && depth < 5; node = parentOf(node), depth++) {
    // In a table with headers, the cell before is another value, unless it names the row.
    const header = node instanceof HTMLTableCellElement && headerAbove(node);
    if (header) return header;
    // The items before one in a list are its peers, such as the tags that a field has made.
    for (let other = node instanceof HTMLLIElement ? null : node[step]; other; other = other[step]) {
      const isElement = other instanceof Element;
      if (isElement && other.matches("[aria-hidden=true]")) continue; // An editor's line numbers.
      if (isElement && belongsToAControl(other)) return "";
      const isDrawn = other instanceof Text && placeOfText(other, parentOf(other)) !== null;
      const text = tidy(isElement ? drawnText(other) : isDrawn ? other.data : "");
      if (bare(text)) return isNativeToggle(field) || !readsLikeProse(text) ? shorten(text, MAX_NAME) : "";
    }
    if (isNativeToggle(field) && parentOf(node)?.matches("td, th")) break;
  }
  return "";
}
// A label whose own field is hidden now stands for the widget that has taken its place.
const belongsToAControl = (element) =>
  [element.control ?? element, ...element.querySelectorAll(FOCUSABLE)].some(
    (own) => own.matches(FOCUSABLE) && standIn(own),
  );
const readsLikeProse = (text) =>
  text.length > 50 || text.split(" ").length > 5 || /\S+ \S+ \S+[.!…]$/.test(text);
const FOCUSABLE = "input:not([type=hidden]), select, textarea, button, a[href]";

function fieldName(field) {
  const name =
    authoredName(field) ||
    tidy(labelsOf(field).map(labelText).join(" ")) ||
    unseen(field.getAttribute("placeholder") ?? field.getAttribute("aria-placeholder")) ||
    unseen(field.getAttribute("title")) ||
    (field === document.body ? unseen(frameElement?.title) : neighbouringText(field)) ||
    unseen(field.getAttribute(field.type === "radio" ? "value" : "name"));
  return shorten(bare(name), MAX_NAME);
}

function inputButtonName(input) {
  const drawn = input.type === "image" ? unseen(input.alt) : tidy(input.value);
  return (
    drawn ||
    authoredName(input) ||
    unseen(input.title) ||
    { submit: "Submit", image: unseen(hintOf(input)), reset: "Reset" }[input.type] ||
    ""
  );
}

/** The name of a control that shows `drawn`. What is drawn wins over a label that says something else. */
function controlName(element, drawn) {
  const authored = authoredName(element);
  const isSymbol = () => drawn.length < 2 || !/[\p{L}\p{N}]/u.test(drawn);
  if (authored && (isSymbol() || authored.toLowerCase().includes(drawn.toLowerCase()))) return authored;
  if (drawn) return drawn;
  const inner = element.querySelector("[alt]:not([alt='']), [aria-label], [title], title");
  const described =
    inner &&
    (inner.getAttribute("alt") ||
      inner.getAttribute("aria-label") ||
      inner.getAttribute("title") ||
      inner.textContent);
  const spoken = roleOf(element) ? undrawnText(element) : "";
  return (
    unseen(element.getAttribute("alt") || element.getAttribute("title") || described || spoken) ||
    tidy(labelsOf(element).map(labelText).join(" "))
  );
}

function groupName(element) {
  const caption = element.querySelector(":scope > caption, :scope > legend");
  return shorten(authoredName(element) || (caption ? tidy(drawnText(caption)) : ""), MAX_NAME);
}

/** What tells a nameless icon from the next: where it leads, its picture's file, or its id or class. */
function hintOf(element) {
  const href = element.getAttribute("href");
  if (href && !/^(#?$|javascript:)/.test(href)) return href;
  const picture = (element.matches("img, input") ? element : element.querySelector("img"))?.getAttribute(
    "src",
  );
  if (picture && !picture.startsWith("data:")) return picture.split("?")[0].split("/").pop();
  return (
    element.getAttribute("id") ||
    element.getAttribute("class") ||
    element.querySelector("[class]")?.getAttribute("class") ||
    ""
  );
}
