// Choosing among the options of a select, native or scripted, or of a radio group.

/** The one choice that `wanted` names, by label or else by value. */
function choose(choices, wanted, title) {
  const sought = tidy(wanted).normalize();
  const tests = [
    ({ label }) => label.normalize() === sought,
    ({ value }) => value === wanted,
    ({ label }) => label.normalize().toLowerCase() === sought.toLowerCase(),
  ];
  const matches = tests.map((test) => choices.filter(test)).find((some) => some.length) ?? [];
  const list = (some, show) =>
    some.slice(0, 30).map(show).join(", ") + (some.length > 30 ? ` and ${some.length - 30} more` : "");
  if (!matches.length) {
    const near = choices.filter(({ label }) => label.toLowerCase().includes(sought.toLowerCase()));
    throw new Refusal(
      `${title} has no option ${quote(wanted)}. Choose one of: ${list(near.length ? near : choices, ({ label }) => quote(label))}.`,
    );
  }
  if (matches.some(({ value }) => value !== matches[0].value)) {
    const show = ({ element, value }) => (typeof value !== "string" ? `[${refOf(element)}]` : quote(value));
    const remedy = typeof matches[0].value === "string" ? "Give one of their values" : "Click one of them";
    throw new Refusal(
      `${title} has ${matches.length} options called ${quote(wanted)}. ${remedy}: ${list(matches, show)}.`,
    );
  }
  if (isDisabled(matches[0].element))
    throw new Refusal(`The option ${quote(matches[0].label)} of ${title} is disabled. Choose another.`);
  return matches[0];
}

function chooseOptions(select, value, title) {
  const choices = [...select.options].map((element) => ({
    element,
    label: optionLabel(element),
    value: element.value,
  }));
  const isOne = (text) => choices.some(({ label, value }) => label === text || value === text);
  const several =
    select.multiple && !isOne(value)
      ? textOfValue(value).split(/\n|,/).map(tidy).filter(Boolean)
      : [textOfValue(value)];
  return (Array.isArray(value) && select.multiple ? value : several).map(
    (wanted) => choose(choices, wanted, title).element,
  );
}

function radiosOf(element) {
  if (isNativeToggle(element)) {
    const isPeer = (other) =>
      other === element || (element.name && other.name === element.name && other.form === element.form);
    return [...element.getRootNode().querySelectorAll("input[type=radio]")].filter(isPeer);
  }
  return [
    ...(element.closest("[role=radiogroup], fieldset") ?? element).querySelectorAll(
      "input[type=radio], [role=radio]",
    ),
  ];
}

/** The option called `wanted` in the list that a scripted select has opened. Null if `required` is off and there is none. */
function findOption({ id, wanted, required }) {
  const select = nodeOf(id);
  const listId = select.getAttribute("aria-controls") ?? select.getAttribute("aria-owns");
  const list = roleOf(select) === "listbox" ? select : listId && select.getRootNode().getElementById(listId);
  const optionsIn = (items) =>
    everyItem(items)
      .filter(({ role }) => /^(option|menuitem|treeitem)/.test(role) && role)
      .toArray();
  const own = list ? optionsIn(itemsOf(list)) : [];
  const options = own.length ? own : optionsIn(pageItems()).filter(({ role }) => role !== "treeitem");
  const choices = options.map(({ element, name }) => ({ element, label: name, value: element }));
  if (!required && !choices.some(({ label }) => label.toLowerCase() === tidy(wanted).toLowerCase()))
    return null;
  const title = titleOf(itemOf(select));
  if (!choices.length)
    throw new Refusal(
      `${title} shows no options for ${quote(wanted)}. Read the page and click what you need.`,
    );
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
