// Where keys go, and keeping them out of password fields.

/** Begin an action for the keyboard. If the focus is in a frame, say which. */
function aimAtFocus({ again, typed }) {
  const element = focusedElement();
  const isOwn = element && (element !== document.body || element.isContentEditable) && !isFrame(element);
  const subject = again && watch.isOpen ? {} : beginAction(isOwn ? element : null, false);
  watch.typed = typed;
  if (isFrame(element)) return { ...subject, frame: idOf(element) };
  const isField = Boolean(isOwn) && takesText(element);
  return {
    ...subject,
    isField,
    isPressable: Boolean(isOwn) && !isField && !FIELD_ROLES.has(roleOf(element)),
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

/** Why typed text is not in its field. A field that turns it into something else, such as a tag, has taken it. */
function typingRefusal(hasOtherEffects) {
  const { subject: field, typed } = watch;
  if (!typed || !isInput(field) || !takesText(field) || focusedElement() !== field || !isShown(field))
    return null;
  if (field.value.toLowerCase().includes(typed.trim().toLowerCase())) return null;
  const title = titleOf(itemOf(field));
  if (field.value.length === field.maxLength && typed.length > field.maxLength && !hasOtherEffects)
    return `${title} takes at most ${field.maxLength} characters, so the rest was dropped.`;
  if (stateLine(field) !== watch.before || hasOtherEffects) return null;
  return `${title} did not take the text. Try the form that it expects, or its picker.`;
}

// The host checks the focus before it types, but a page can move it, and text can be dropped or pasted.
function guardSecrets(event) {
  const field = event.type === "drop" ? elementAt(event.clientX, event.clientY) : focusedElement();
  if (!watch.isOpen || watch.allowsSecret || !event.isTrusted || !isSecret(field)) return;
  if (event.inputType === "insertLineBreak") return; // Enter, which sends the form.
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
