// For a person who holds the page: what they press, the lists that they open, and what they type.

const MAX_LISTED_OPTIONS = 2000;
const typedByHand = new Set();
const hiddenValues = new WeakMap();
const formAction = unshadowed(HTMLFormElement.prototype, "action");
let openList = null;

const holdsPersonsText = (field) => hiddenValues.has(field) && textIn(field).includes(hiddenValues.get(field));
const textIn = (field) => (isNativeField(field) ? field.value : field.textContent);
const isCode = (field) => field.autocomplete === "one-time-code";

function noteTyping() {
  const field = focusedElement();
  if (field && takesText(field)) typedByHand.add(field);
}

/** The address that a click on `element`, or Enter in it, submits a form to. */
function submitsTo(element, isClick) {
  const button = closest(element, (each) => ["submit", "image"].includes(each.type));
  const form = button ? button.form : !isClick && isInput(element) && element.form;
  if (!form) return null;
  return (button?.hasAttribute("formaction") ? button.formAction : formAction(form)).split("#")[0];
}

/** Called in each frame before a click or a key. Only the frame with the pointer or the focus has a subject. */
function beforePress({ isClick }) {
  askTracker("begin", false);
  // In quirks mode, `:hover` alone matches only links.
  const hovered = (root) => [...root.querySelectorAll(":hover:not(:root)")].at(-1);
  const element = isClick ? descend(hovered) : focusedElement();
  if (!element || isFrame(element) || !(isClick || document.hasFocus())) return null;
  openList = closest(element, (each) => isSelect(each) && !each.multiple && each.size < 2 && !isDisabled(each));
  const options = [...(openList?.options ?? [])].slice(0, MAX_LISTED_OPTIONS);
  const form = closest(element, (each) => each instanceof HTMLFormElement);
  return {
    submitsTo: submitsTo(element, isClick),
    signsIn: [...typedByHand].some(
      (field) => field.value && (isSecret(field) || isCode(field)) && isWithin(field, form ?? document.body),
    ),
    options: options.map((option) => ({
      label: optionLabel(option),
      disabled: option.matches(":disabled"),
      selected: option.selected,
    })),
  };
}

function chooseByHand({ index }) {
  const [list, option] = [openList, openList?.options[index]];
  openList = null;
  if (!option || option.matches(":disabled")) return;
  list.focus();
  if (option.selected) return;
  option.selected = true;
  askTracker("resume");
  for (const type of ["input", "change"]) list.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
}

/** [text, whether it is a password] for each field that was typed in. */
const typedTexts = () => [...typedByHand].map((field) => [textIn(field), isSecret(field)]);

/** Keeps what was typed out of screenshots and readings, until the field is given another value. */
function endByHand() {
  askTracker("end");
  for (const field of [...typedByHand].filter(textIn)) {
    hiddenValues.set(field, textIn(field));
    field.style.setProperty("-webkit-text-fill-color", "transparent", "important");
    field.addEventListener("input", () => {
      if (!holdsPersonsText(field)) field.style.removeProperty("-webkit-text-fill-color");
    });
  }
  typedByHand.clear();
}
