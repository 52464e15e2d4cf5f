// What a control holds, unless that is a secret, and what state it is in.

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
