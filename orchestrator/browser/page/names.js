// What an element is, what it is called, and what state it is in.

const words = (text) => new Set(text.trim().split(/\s+/));
const MAX_NAME = 150;
const MAX_UNSEEN_NAME = 100; // A name that is not drawn gets little room: it could carry planted text.

const FIELD_ROLES = words("textbox searchbox spinbutton combobox slider");
const TOGGLE_ROLES = words("checkbox radio switch menuitemcheckbox menuitemradio");
const CONTROL_ROLES = new Set([
  ...FIELD_ROLES,
  ...TOGGLE_ROLES,
  ...words("button link menuitem option tab treeitem clickable"),
]);
const GROUP_ROLES =
  words(`alert alertdialog banner complementary contentinfo dialog form grid group listbox main menu menubar
  navigation radiogroup region search status table tablist tabpanel toolbar tooltip tree treegrid`);
const CELL_ROLES = words("cell gridcell columnheader rowheader");
const KNOWN_ROLES = new Set([
  ...CONTROL_ROLES,
  ...GROUP_ROLES,
  ...CELL_ROLES,
  ...words("heading img listitem row progressbar"),
]);

const ROLE_OF_TAG = new Map(
  Object.entries({
    aside: "complementary",
    button: "button",
    canvas: "img",
    dialog: "dialog",
    fieldset: "group",
    form: "form",
    frame: "iframe",
    h1: "heading",
    h2: "heading",
    h3: "heading",
    h4: "heading",
    h5: "heading",
    h6: "heading",
    iframe: "iframe",
    img: "img",
    li: "listitem",
    main: "main",
    meter: "progressbar",
    nav: "navigation",
    progress: "progressbar",
    search: "search",
    summary: "button",
    table: "table",
    td: "cell",
    textarea: "textbox",
    th: "cell",
    tr: "row",
  }),
);
const ROLE_OF_INPUT = new Map(
  Object.entries({
    button: "button",
    checkbox: "checkbox",
    file: "button",
    image: "button",
    number: "spinbutton",
    radio: "radio",
    range: "slider",
    reset: "button",
    search: "searchbox",
    submit: "button",
  }),
);
const FORMAT_OF_INPUT = new Map(
  Object.entries({
    date: "YYYY-MM-DD",
    time: "HH:MM",
    "datetime-local": "YYYY-MM-DDTHH:MM",
    month: "YYYY-MM",
    week: "YYYY-Www",
    color: "#rrggbb",
  }),
);

const isInput = (element) => element instanceof HTMLInputElement;
const isSelect = (element) => element instanceof HTMLSelectElement;
const isNativeField = (element) =>
  isInput(element) || isSelect(element) || element instanceof HTMLTextAreaElement;
const isNativeToggle = (element) =>
  isInput(element) && (element.type === "checkbox" || element.type === "radio");
const isFileInput = (element) => isInput(element) && element.type === "file";
const isEditingHost = (element) =>
  element.isContentEditable === true && !parentOf(element)?.isContentEditable;
const isDisabled = (element) =>
  element.matches(":disabled") || Boolean(element.closest('[aria-disabled="true"]'));
/** Disabled, or only styled so, as a link has to be. */
const isSwitchedOff = (control) =>
  isDisabled(control) || [control, parentOf(control)].some((own) => own?.classList.contains("disabled"));
const isChecked = (element) =>
  isNativeToggle(element) ? element.checked : element.getAttribute("aria-checked") === "true";

function roleOf(element, tag = tagOf(element)) {
  const given = element.getAttribute("role")?.trim().split(" ")[0];
  if (KNOWN_ROLES.has(given) && (CONTROL_ROLES.has(given) || !isNativeField(element))) return given;
  if (tag === "input") return ROLE_OF_INPUT.get(element.type) ?? (element.list ? "combobox" : "textbox");
  if (tag === "select") return element.multiple || element.size > 1 ? "listbox" : "combobox";
  if ((tag === "a" || tag === "area") && element.hasAttribute("href")) return "link";
  if ((tag === "body" || element.hasAttribute("contenteditable")) && isEditingHost(element)) return "textbox";
  if (
    (tag === "header" || tag === "footer") &&
    !element.closest("article, aside, main, nav, section, dialog")
  ) {
    return tag === "header" ? "banner" : "contentinfo";
  }
  return given === "presentation" || given === "none" ? "" : (ROLE_OF_TAG.get(tag) ?? "");
}

// A password field stays one when the page reveals it, by changing its type or by swapping in a twin.
const secretFields = new WeakSet();
const secretNames = new Set();

function rememberSecret(field) {
  secretFields.add(field);
  if (field.name) secretNames.add(field.name);
  if (field.type !== "password") field.style.setProperty("-webkit-text-security", "disc", "important"); // For screenshots.
}

function isSecret(element) {
  if (!isInput(element)) return false;
  if (secretFields.has(element)) return true;
  const isDotted = () => !["none", ""].includes(getComputedStyle(element).webkitTextSecurity);
  const isTwin = () => secretNames.has(element.name) || element.autocomplete.includes("current-password");
  if (element.type === "password" || (element.type === "text" && (isTwin() || isDotted())))
    rememberSecret(element);
  return secretFields.has(element);
}

new MutationObserver((records) => {
  for (const { target, oldValue } of records)
    if (oldValue?.toLowerCase() === "password") rememberSecret(target);
}).observe(document, { subtree: true, attributeFilter: ["type"], attributeOldValue: true });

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

const optionLabel = (option) => tidy(option.label || option.text);

/** What a field shows. */
function shownValue(element) {
  if (holdsPersonsText(element)) return "[masked]";
  if (isSelect(element)) return [...element.selectedOptions].map(optionLabel).join(", ");
  if (isFileInput(element)) return [...element.files].map((file) => file.name).join(", ");
  if (isNativeField(element)) return isSecret(element) ? "" : element.value;
  const stated = element.getAttribute("aria-valuetext") ?? element.getAttribute("aria-valuenow");
  return stated ?? (element.isContentEditable ? plainText(itemsInside(element)) : tidy(drawnText(element)));
}

const STYLED_ROLES = words("link clickable row");
const STYLED_STATES = ["active", "current", "selected", "unread"];

/** States that only a class, and so only the look, gives away. A menu's link has them on its list item. */
function styledStates(element) {
  const { parentElement: parent } = element;
  const isSoleChild = parent instanceof HTMLLIElement && parent.childElementCount === 1;
  const classes = `${element.getAttribute("class") ?? ""} ${isSoleChild ? parent.className : ""}`.split(" ");
  return STYLED_STATES.filter((state) => classes.includes(state));
}

function statesOf(element, role) {
  const states = [];
  const is = (attribute, value = "true") => element.getAttribute(attribute) === value;
  if (TOGGLE_ROLES.has(role) && isChecked(element)) states.push("checked");
  if (element.indeterminate || is("aria-checked", "mixed")) states.push("mixed");
  if (is("aria-selected")) states.push("selected");
  if (is("aria-pressed")) states.push("pressed");
  if (is("aria-expanded")) states.push("expanded");
  if (is("aria-expanded", "false")) states.push("collapsed");
  if (tagOf(element) === "summary") states.push(parentOf(element).open ? "expanded" : "collapsed");
  if (element.hasAttribute("aria-current") && !is("aria-current", "false")) states.push("current");
  else if (!states.length && STYLED_ROLES.has(role)) states.push(...styledStates(element));
  if (role === "link" || role === "button" ? isSwitchedOff(element) : isDisabled(element))
    states.push("disabled");
  if (role === "link" || role === "clickable") return states;
  if (element.readOnly || is("aria-readonly")) states.push("readonly");
  if (element.required || is("aria-required")) states.push("required");
  if (is("aria-invalid") || element.matches(":user-invalid")) states.push("invalid");
  return states;
}
