// Filling in fields: what a value means for each kind, and whether it stuck.

const PASSWORD_REFUSAL =
  "This is a password field, and you may not type into it. Use sign_in, which enters the stored password.";
const TYPED_INPUTS = words("text search email url tel number password");

const takesText = (element) =>
  isInput(element)
    ? TYPED_INPUTS.has(element.type)
    : element instanceof HTMLTextAreaElement || element.isContentEditable === true;
const suggests = (field) =>
  field.matches("[role=combobox], [aria-autocomplete], [list], [autocomplete=off], [type=search]");
const textOfValue = (value) => (Array.isArray(value) ? value.join(", ") : String(value));

/** Masks and one-digit boxes react to each key. Everything else takes a whole text at once, which is far quicker. */
const needsEachKey = (element) =>
  !takesText(element) ||
  (isInput(element) &&
    (element.maxLength === 1 || listeners.keys.has(element) || element.matches("[onkeydown], [onkeypress]")));

function announce(element) {
  askTracker("resume");
  element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  element.dispatchEvent(new Event("change", { bubbles: true }));
}

function planToggle(element, role, value, title) {
  const said = textOfValue(value).toLowerCase();
  const wanted = ["true", "yes", "on", "1"].includes(said)
    ? true
    : ["false", "no", "off", "0"].includes(said)
      ? false
      : null;
  const isRadio = role !== "checkbox" && role !== "switch" && role !== "menuitemcheckbox";
  if (isRadio && !(role.endsWith("radio") && (said === "true" || said === "false"))) {
    const choices = radiosOf(element).map((radio) => ({
      element: radio,
      label: itemOf(radio).name,
      value: radio.value ?? radio,
    }));
    return planToggle(choose(choices, textOfValue(value), title).element, "radio", true, title);
  }
  if (wanted === null) throw new Refusal(`${title} takes true or false, not ${quote(textOfValue(value))}.`);
  if (isRadio && !wanted && isChecked(element))
    throw new Refusal(`${title} cannot be unchecked. Choose another option of its group.`);
  return { how: isChecked(element) === wanted ? "nothing" : "click", id: idOf(element), wanted };
}

function planText(field, text, title) {
  if (field.maxLength >= 0 && text.length > field.maxLength)
    throw new Refusal(`${title} takes at most ${field.maxLength} characters, and this has ${text.length}.`);
  if (isInput(field) && text.includes("\n"))
    throw new Refusal(`${title} takes a single line. Leave out the line breaks.`);
  if (field.type === "number" && text && !Number.isFinite(Number(text)))
    throw new Refusal(`${title} takes a number such as 12.5, not ${quote(text)}.`);
  return { how: "type", wanted: text, eachKey: needsEachKey(field) };
}

/** Dates, colours and sliders take no typed text: the browser parses a value for them, or drops it. */
function planFormatted(input, text, title) {
  const trial = input.cloneNode();
  trial.value = input.type === "datetime-local" ? text.replace(" ", "T") : text;
  const isKept =
    input.type === "range"
      ? Number(trial.value) === Number(text)
      : input.type === "color"
        ? trial.value === text.toLowerCase()
        : trial.value || !text;
  const format =
    FORMAT_OF_INPUT.get(input.type) ??
    `a number from ${input.min || 0} to ${input.max || 100} in steps of ${input.step || 1}`;
  if (!isKept) throw new Refusal(`${title} does not take ${quote(text)}. Give ${format}.`);
  return { how: "set", wanted: trial.value };
}

function planFor(element, value, title) {
  const role = roleOf(element);
  const text = textOfValue(value);
  if (TOGGLE_ROLES.has(role) || role === "radiogroup" || (role === "group" && radiosOf(element).length))
    return planToggle(element, role, value, title);
  if (isFileInput(element)) throw new Refusal(`${title} takes files. Use file_upload.`);
  if (isSelect(element)) {
    const options = chooseOptions(element, value, title);
    return {
      how: "set",
      indexes: options.map((option) => option.index),
      wanted: options.map(optionLabel).join(", "),
      sent: options.map((option) => option.value).join(", "),
    };
  }
  const opensList =
    role === "combobox" ||
    role === "listbox" ||
    element.matches("[aria-haspopup=listbox], [aria-haspopup=menu], [aria-haspopup=true]");
  if (opensList && (!takesText(element) || element.readOnly))
    return {
      how: "pick",
      wanted: text,
      isOpen: role === "listbox" || element.matches("[aria-expanded=true]"),
    };
  if (element.readOnly)
    throw new Refusal(`${title} is read-only. If it has a picker, click it and choose there.`);
  if (takesText(element))
    return { ...planText(element, text, title), offersOptions: element.matches("[role=combobox]") };
  if (isInput(element) && role !== "button") return planFormatted(element, text, title);
  throw new Refusal(`${title} is not a form field. Click it, or give the ref of a field.`);
}

/** Decide how `value` gets into a field, and begin the action. Nothing on the page changes yet. */
function planInput({ id, value, secret }) {
  const element = elementOf(id);
  if (isSecret(element) && !secret) throw new Refusal(PASSWORD_REFUSAL);
  const title = titleOf(itemOf(element));
  // A scripted select often keeps its value in a native one that it hides, and steps may name that.
  if (!isSelect(element) || isDisabled(element)) surfacesOf(element, true);
  if (element.closest("[inert]") || (modalDialog() && !isWithin(element, modalDialog()))) {
    throw new Refusal(`${title} is behind a dialog. Close that first.`);
  }
  const plan = planFor(element, value, title);
  if (secret) rememberSecret(element);
  const subject = beginAction(element, false);
  watch.allowsSecret = secret;
  if (!secret && (plan.how === "type" || plan.how === "set")) {
    const entry = [
      fieldName(element),
      element.getAttribute("name") ?? "",
      plan.sent ?? plan.wanted,
      plan.wanted,
    ];
    subject.entries = [...entries(element), entry];
  }
  planned = plan;
  return { ...subject, id, ...plan, wanted: secret ? "" : plan.wanted };
}

let planned;

function setValue({ id }) {
  const { wanted, indexes } = planned;
  const element = nodeOf(id);
  element.focus();
  if (indexes) for (const option of element.options) option.selected = indexes.includes(option.index);
  else element.value = wanted;
  announce(element);
}

/** Focus a field with all of its text selected, so that typing replaces it. */
function selectText({ id }) {
  const element = nodeOf(id);
  takeFocus({ id });
  if (isNativeField(element)) element.select();
  else getSelection().selectAllChildren(element);
}

/** Leave the field and come back, so that the page sees its `change` and Enter still works. */
function commitText({ id }) {
  const element = nodeOf(id);
  if (!isNativeField(element) || suggests(element) || focusedElement() !== element) return;
  askTracker("resume");
  element.blur();
  if (focusedElement() === document.body) element.focus({ preventScroll: true });
}

/** Raise unless the field now holds `wanted`. Returns what it shows if the page only reformatted that. */
function verifyInput({ id }) {
  const { wanted } = planned;
  const element = nodeOf(id);
  if (!element?.isConnected) return "";
  const title = titleOf(itemOf(element));
  if (typeof wanted === "boolean") {
    if (isChecked(element) !== wanted)
      throw new Refusal(
        `${title} is still ${wanted ? "unchecked" : "checked"}: the page undid the click. Read the page for the reason.`,
      );
    return "";
  }
  if (isSecret(element)) return "";
  const shown = shownValue(element);
  const lines = (text) => text.split(/\r?\n/).map(tidy).filter(Boolean).join("\n");
  const [held, meant] = [lines(shown), lines(wanted)];
  if (held !== meant && !isReformatted(held, meant, isSelect(element))) {
    throw new Refusal(
      `The value did not stick: ${title} now holds ${quote(shorten(shown, MAX_VALUE))}. The page changed or rejected it; try the form that it expects.`,
    );
  }
  if (element.validity && !element.validity.valid && !element.validity.valueMissing) {
    throw new Refusal(
      `${title} holds the value but rejects it: ${quote(element.validationMessage)} Give another value.`,
    );
  }
  return held === meant ? "" : `The page shows it as ${quote(shorten(shown, MAX_VALUE))}.`;
}

/** Whether two texts differ only in dress: case, separators, a currency sign, or the order of selected options. */
function isReformatted(held, meant, isList) {
  if (isList) return String(held.split(", ").sort()) === String(meant.split(", ").sort());
  // Dropping a point or a sign from a number is not dress: 1.5 is not 15.
  if (/^-?\d+(\.\d+)?$/.test(meant)) {
    const number = held.replace(/[^\d.,-]/g, "");
    const readings = [number.replaceAll(",", ""), number.replaceAll(".", "").replace(",", ".")];
    if (number && readings.some((reading) => Number(reading) === Number(meant))) return true;
    if (/[.-]/.test(meant) || /^\d*[.,]\d{1,2}$/.test(number)) return false;
  }
  const essence = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  return (
    essence(held) === essence(meant) &&
    essence(meant) !== "" &&
    !(/\d[.,]\d/.test(meant) && !/\d[.,]\d/.test(held))
  );
}

/** The file input that a ref stands for, if it is one or is its label. */
function planUpload({ id, count }) {
  const element = elementOf(id);
  const input = [element, element.control].find(isFileInput);
  if (!input) return null;
  const title = titleOf(itemOf(input));
  if (isDisabled(input)) surfacesOf(input, true);
  if (count > 1 && !input.multiple) throw new Refusal(`${title} takes one file. Upload them one at a time.`);
  return { ...beginAction(input, false), id: idOf(input) };
}
