// What an element is.

const words = (text) => new Set(text.trim().split(/\s+/));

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
