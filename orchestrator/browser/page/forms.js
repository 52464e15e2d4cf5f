// Filling in fields: what a value means for each kind, and whether it stuck.

const PASSWORD_REFUSAL = "This is a password field, and you may not type into it. Use sign_in, which enters the stored password.";
const TYPED_INPUTS = words("text search email url tel number password");

const takesText = (element) => (isInput(element) ? TYPED_INPUTS.has(element.type) : element instanceof HTMLTextAreaElement || element.isContentEditable === true);
const suggests = (field) => field.matches("[role=combobox], [aria-autocomplete], [list], [autocomplete=off], [type=search]");
const textOfValue = (value) => (Array.isArray(value) ? value.join(", ") : String(value));

/** Masks and one-digit boxes react to each key. Everything else takes a whole text at once, which is far quicker. */
const needsEachKey = (element) =>
  !takesText(element) || (isInput(element) && (element.maxLength === 1 || listeners.keys.has(element) || element.matches("[onkeydown], [onkeypress]")));

function announce(element) {
  askTracker("resume");
  element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  element.dispatchEvent(new Event("change", { bubbles: true }));
}

/** The one choice that `wanted` names, by label or else by value. */
function choose(choices, wanted, title) {
  const sought = tidy(wanted).normalize();
  const tests = [
    ({ label }) => label.normalize() === sought,
    ({ value }) => value === wanted,
    ({ label }) => label.normalize().toLowerCase() === sought.toLowerCase(),
  ];
  const matches = tests.map((test) => choices.filter(test)).find((some) => some.length) ?? [];
  const list = (some, show) => some.slice(0, 30).map(show).join(", ") + (some.length > 30 ? ` and ${some.length - 30} more` : "");
  if (!matches.length) {
    const near = choices.filter(({ label }) => label.toLowerCase().includes(sought.toLowerCase()));
    throw new Refusal(`${title} has no option ${quote(wanted)}. Choose one of: ${list(near.length ? near : choices, ({ label }) => quote(label))}.`);
  }
  if (matches.some(({ value }) => value !== matches[0].value)) {
    const show = ({ element, value }) => (value === undefined || typeof value !== "string" ? `[${refOf(element)}]` : quote(value));
    const remedy = typeof matches[0].value === "string" ? "Give one of their values" : "Click one of them";
    throw new Refusal(`${title} has ${matches.length} options called ${quote(wanted)}. ${remedy}: ${list(matches, show)}.`);
  }
  if (isDisabled(matches[0].element)) throw new Refusal(`The option ${quote(matches[0].label)} of ${title} is disabled. Choose another.`);
  return matches[0];
}

function chooseOptions(select, value, title) {
  const choices = [...select.options].map((element) => ({ element, label: optionLabel(element), value: element.value }));
  const isOne = (text) => choices.some(({ label, value }) => label === text || value === text);
  const several = select.multiple && !isOne(value) ? textOfValue(value).split(/\n|,/).map(tidy).filter(Boolean) : [textOfValue(value)];
  return (Array.isArray(value) && select.multiple ? value : several).map((wanted) => choose(choices, wanted, title).element);
}

function radiosOf(element) {
  if (isNativeToggle(element)) {
    const isPeer = (other) => other === element || (element.name && other.name === element.name && other.form === element.form);
    return [...element.getRootNode().querySelectorAll("input[type=radio]")].filter(isPeer);
  }
  return [...(element.closest("[role=radiogroup], fieldset") ?? element).querySelectorAll("input[type=radio], [role=radio]")];
}

function planToggle(element, role, value, title) {
  const said = textOfValue(value).toLowerCase();
  const wanted = ["true", "yes", "on", "1"].includes(said) ? true : ["false", "no", "off", "0"].includes(said) ? false : null;
  const isRadio = role !== "checkbox" && role !== "switch" && role !== "menuitemcheckbox";
  if (isRadio && !(role.endsWith("radio") && (said === "true" || said === "false"))) {
    const choices = radiosOf(element).map((radio) => ({ element: radio, label: itemOf(radio).name, value: radio.value ?? radio }));
    return planToggle(choose(choices, textOfValue(value), title).element, "radio", true, title);
  }
  if (wanted === null) throw new Refusal(`${title} takes true or false, not ${quote(textOfValue(value))}.`);
  if (isRadio && !wanted && isChecked(element)) throw new Refusal(`${title} cannot be unchecked. Choose another option of its group.`);
  return { how: isChecked(element) === wanted ? "nothing" : "click", id: idOf(element), wanted };
}

function planText(field, text, title) {
  if (field.maxLength >= 0 && text.length > field.maxLength) throw new Refusal(`${title} takes at most ${field.maxLength} characters, and this has ${text.length}.`);
  if (isInput(field) && text.includes("\n")) throw new Refusal(`${title} takes a single line. Leave out the line breaks.`);
  if (field.type === "number" && text && !Number.isFinite(Number(text))) throw new Refusal(`${title} takes a number such as 12.5, not ${quote(text)}.`);
  return { how: "type", wanted: text, eachKey: needsEachKey(field) };
}

/** Dates, colours and sliders take no typed text: the browser parses a value for them, or drops it. */
function planFormatted(input, text, title) {
  const trial = input.cloneNode();
  trial.value = input.type === "datetime-local" ? text.replace(" ", "T") : text;
  const isKept = input.type === "range" ? Number(trial.value) === Number(text) : input.type === "color" ? trial.value === text.toLowerCase() : trial.value || !text;
  const format = FORMAT_OF_INPUT.get(input.type) ?? `a number from ${input.min || 0} to ${input.max || 100} in steps of ${input.step || 1}`;
  if (!isKept) throw new Refusal(`${title} does not take ${quote(text)}. Give ${format}.`);
  return { how: "set", wanted: trial.value };
}

function planFor(element, value, title) {
  const role = roleOf(element);
  const text = textOfValue(value);
  if (TOGGLE_ROLES.has(role) || role === "radiogroup" || (role === "group" && radiosOf(element).length)) return planToggle(element, role, value, title);
  if (isFileInput(element)) throw new Refusal(`${title} takes files. Use file_upload.`);
  if (isSelect(element)) {
    const options = chooseOptions(element, value, title);
    return { how: "set", indexes: options.map((option) => option.index), wanted: options.map(optionLabel).join(", "), sent: options.map((option) => option.value).join(", ") };
  }
  const opensList = role === "combobox" || role === "listbox" || element.matches("[aria-haspopup=listbox], [aria-haspopup=menu], [aria-haspopup=true]");
  if (opensList && (!takesText(element) || element.readOnly)) return { how: "pick", wanted: text, isOpen: role === "listbox" || element.matches("[aria-expanded=true]") };
  if (element.readOnly) throw new Refusal(`${title} is read-only. If it has a picker, click it and choose there.`);
  if (takesText(element)) return { ...planText(element, text, title), offersOptions: element.matches("[role=combobox]") };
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
  if (element.closest("[inert]") || document.querySelector("dialog:modal") && !closest(element, (outer) => outer.matches("dialog:modal"))) {
    throw new Refusal(`${title} is behind a dialog. Close that first.`);
  }
  const plan = planFor(element, value, title);
  if (secret) rememberSecret(element);
  const subject = beginAction(element, false);
  watch.allowsSecret = secret;
  if (!secret && (plan.how === "type" || plan.how === "set")) {
    const entry = [fieldName(element), element.getAttribute("name") ?? "", plan.sent ?? plan.wanted, plan.wanted];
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
  askTracker("resume");
  element.focus();
  if (!isWithin(focusedElement(), element)) throw new Refusal(`${titleOf(itemOf(element))} does not take the focus. Click it, then use type.`);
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
    if (isChecked(element) !== wanted) throw new Refusal(`${title} is still ${wanted ? "unchecked" : "checked"}: the page undid the click. Read the page for the reason.`);
    return "";
  }
  if (isSecret(element)) return "";
  const shown = shownValue(element);
  const lines = (text) => text.split(/\r?\n/).map(tidy).filter(Boolean).join("\n");
  const [held, meant] = [lines(shown), lines(wanted)];
  if (held !== meant && !isReformatted(held, meant, isSelect(element))) {
    throw new Refusal(`The value did not stick: ${title} now holds ${quote(shorten(shown, MAX_VALUE))}. The page changed or rejected it; try the form that it expects.`);
  }
  if (element.validity && !element.validity.valid && !element.validity.valueMissing) {
    throw new Refusal(`${title} holds the value but rejects it: ${quote(element.validationMessage)} Give another value.`);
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
  return essence(held) === essence(meant) && essence(meant) !== "" && !(/\d[.,]\d/.test(meant) && !/\d[.,]\d/.test(held));
}

/** The option called `wanted` in the list that a scripted select has opened. Null if `required` is off and there is none. */
function findOption({ id, wanted, required }) {
  const select = nodeOf(id);
  const listId = select.getAttribute("aria-controls") ?? select.getAttribute("aria-owns");
  const list = roleOf(select) === "listbox" ? select : listId && select.getRootNode().getElementById(listId);
  const optionsIn = (items) => everyItem(items).map(([item]) => item).filter(({ role }) => /^(option|menuitem|treeitem)/.test(role) && role).toArray();
  const own = list ? optionsIn(itemsOf(list)) : [];
  const options = own.length ? own : optionsIn(pageItems()).filter(({ role }) => role !== "treeitem");
  const choices = options.map(({ element, name }) => ({ element, label: name, value: element }));
  if (!required && !choices.some(({ label }) => label.toLowerCase() === tidy(wanted).toLowerCase())) return null;
  const title = titleOf(itemOf(select));
  if (!choices.length) throw new Refusal(`${title} shows no options for ${quote(wanted)}. Read the page and click what you need.`);
  return idOf(choose(choices, wanted, title).element);
}

/** A scripted select shows its choice in its own way. If that is not plainly `wanted`, say what it shows. */
function verifyChoice({ id, wanted }) {
  const select = nodeOf(id);
  if (!select?.isConnected || roleOf(select) === "listbox") return "";
  const shown = shownValue(select) || tidy(drawnText(parentOf(select)));
  if (shown.toLowerCase().includes(tidy(wanted).toLowerCase())) return "";
  return `The option was clicked, but the field shows ${quote(shorten(shown, MAX_NAME))}: check that it took.`;
}

/** Begin an action for the keyboard. If the focus is in a frame, say which. */
function aimAtFocus({ again }) {
  const element = focusedElement();
  const isOwn = element && (element !== document.body || element.isContentEditable) && !isFrame(element);
  const subject = again && watch.isOpen ? {} : beginAction(isOwn ? element : null, false);
  if (isFrame(element)) return { ...subject, frame: idOf(element) };
  const isField = Boolean(isOwn) && takesText(element);
  return {
    ...subject,
    isField,
    isMultiline: isField && !isInput(element),
    // Letters mean something to a date field, a select or a widget, but nothing to a link or a button.
    takesKeys: Boolean(isOwn) && !element.readOnly && !["button", "link", "checkbox", "radio"].includes(roleOf(element)),
    eachKey: !isField || needsEachKey(element),
    refusal: isOwn && isSecret(element) ? PASSWORD_REFUSAL : null,
  };
}

// The host checks the focus before it types, but a page can move it, and text can be dropped or pasted.
function guardSecrets(event) {
  const field = event.type === "drop" ? elementAt(event.clientX, event.clientY) : focusedElement();
  if (!watch.isOpen || watch.allowsSecret || !event.isTrusted || !isSecret(field)) return;
  watch.refusal = PASSWORD_REFUSAL;
  swallow(event);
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
