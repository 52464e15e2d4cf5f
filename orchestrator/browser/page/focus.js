// Where keys go, and keeping them out of password fields.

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
    takesKeys:
      Boolean(isOwn) &&
      !element.readOnly &&
      !["button", "link", "checkbox", "radio"].includes(roleOf(element)),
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

function planFocus({ id }) {
  const element = elementOf(id);
  surfacesOf(element, true);
  return beginAction(element, false);
}

function takeFocus({ id }) {
  const element = nodeOf(id);
  askTracker("resume");
  element.focus();
  if (!isWithin(focusedElement(), element))
    throw new Refusal(`${titleOf(itemOf(element))} does not take the focus. Click it first.`);
}
