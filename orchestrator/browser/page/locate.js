// Finds what a step names. There is no ranking here: a target matches or it does not.

const MAX_LISTED = 8;
const MAX_NEARBY = 2000;
const SAME_ROLES = [
  words("textbox searchbox spinbutton"),
  words("combobox listbox"),
  TABLE_ROLES,
  CELL_ROLES,
  words("dialog alertdialog"),
];

// How closely a name matches, best first.
const [EXACT, CASELESS, PART] = [0, 1, 2];

function closeness(names, sought, allowPart) {
  if (names.includes(sought)) return EXACT;
  const [lower, wanted] = [names.map((name) => name.toLowerCase()), sought.toLowerCase()];
  if (lower.includes(wanted)) return CASELESS;
  return allowPart && lower.some((name) => name.includes(wanted)) ? PART : null;
}

function namesOf(item, headingBefore) {
  const { element, role } = item;
  const names = [item.name, item.drawn];
  if (isControl(item))
    names.push(
      authoredName(element),
      element.getAttribute("title"),
      element.getAttribute("placeholder"),
      ...labelsOf(element).map(labelText),
    );
  if (
    item.items &&
    !TABLE_ROLES.has(role) &&
    (!GROUP_ROLES.has(role) || role === "alert" || role === "status")
  )
    names.push(flatText(item.items));
  if (GROUP_ROLES.has(role) && !item.name) names.push(headingBefore);
  return names.filter(Boolean).map(bare);
}

const isField = ({ role, element }) =>
  FIELD_ROLES.has(role) ||
  TOGGLE_ROLES.has(role) ||
  role === "listbox" ||
  role === "radiogroup" ||
  isFileInput(element);

/** Where a value is missing, what follows is the next label, alone or with its own value. */
function isNextLabel(next, wrapper, label) {
  if (next.matches("dt, th, [role=columnheader]") || (wrapper.matches("tr, dd") && wrapper !== label) || label.matches("dd")) return true;
  const first = wrapper !== label && next.localName === wrapper.localName && next.className === wrapper.className && next.firstElementChild;
  return Boolean(first) && first.localName === wrapper.firstElementChild?.localName && next.textContent.trim() !== first.textContent.trim();
}

/** The element that shows the value for a label: the next cell, definition or sibling that says something. */
function valueBeside(label) {
  if (label.control && standIn(label.control)) return label.control;
  const said = tidy(drawnText(label));
  for (let element = label; element && tidy(drawnText(element)) === said; element = parentOf(element)) {
    for (let next = element.nextElementSibling; next; next = next.nextElementSibling) {
      if (isShown(next) && (next.matches("td, dd") || itemsOf(next).length)) return isNextLabel(next, element, label) ? null : next;
    }
  }
  return null;
}

/** The rest of a run of text that starts with a label: one that ends in a colon, or has an element of its own. */
function textAfter({ text, element }, label) {
  if (!text?.toLowerCase().startsWith(label.toLowerCase())) return "";
  const rest = text.slice(label.length);
  const isSetApart =
    /^ ?[:：]/.test(rest) ||
    [...element.children].some((child) => bare(drawnText(child)).toLowerCase() === label.toLowerCase());
  return isSetApart ? rest.replace(/^[\s:：]+/, "") : "";
}

/** [item, names, role] for all that a target of this kind could mean. */
function* namedElements(kind, value, items) {
  let heading = "";
  for (const item of everyItem(items)) {
    const { role, element } = item;
    if (role === "heading") heading = flatText(item.items);
    if (kind === "text" || kind === "beside") {
      const text = item.text ?? item.drawn;
      const rest = kind === "beside" && textAfter(item, value);
      if (text) yield [{ element, rest }, [rest ? text.slice(0, value.length) : bare(text)], "text"];
    } else if (role && (kind !== "label" || isField(item))) {
      const isSought =
        kind === "label" || role === kind || SAME_ROLES.some((same) => same.has(kind) && same.has(role));
      if (isSought || isControl(item))
        yield [item, [...namesOf(item, heading), ...(value ? [] : [""])], isSought ? kind : role];
    }
  }
}

function selectShown(selector) {
  try {
    return selectAll(selector).filter((element) =>
      isNativeField(element) ? standIn(element) : isShown(element),
    );
  } catch {
    throw new Refusal(`${quote(selector)} is not a CSS selector.`);
  }
}

/** {closeness, count, matches: [[id, line]], nearby: [[role, name]]} */
function locate({ kind, value, within, exact, twins }) {
  const scope = within === null ? null : elementOf(within);
  const sought = bare(value);
  const found = [new Set(kind === "css" ? selectShown(value).filter((element) => !scope || isWithin(element, scope)) : []), new Set(), new Set()];
  const nearby = [];
  const parts = new Map();
  for (const [{ element, rest }, names, role] of kind === "css" ? [] : namedElements(kind, sought, scope ? itemsOf(scope) : pageItems())) {
    const level = role === kind || role === "text" ? closeness(names, sought, kind === "text" && !exact) : null;
    const match = level !== null && (kind === "beside" && !rest ? valueBeside(element) : element);
    if (match && rest) parts.set(match, rest);
    if (match) found[level].add(match);
    else if (names[0] && nearby.length < MAX_NEARBY) nearby.push([role, shorten(names[0], 80)]);
  }
  const level = found.findIndex((elements) => elements.size);
  if (level < 0) return { closeness: PART + 1, count: 0, matches: [], nearby };
  const [first, ...others] = found[level];
  if (twins && others.every((other) => other.isEqualNode(first))) found[level] = new Set([first]);
  const matches = [...found[level]].slice(0, MAX_LISTED).map((element) => {
    const row = found[level].size > 1 && rowOf(element);
    return [
      parts.has(element) ? idOfPart(element, parts.get(element)) : idOf(element),
      titleOf(itemOf(element)) + (row ? ` in ${quote(shorten(tidy(drawnText(row)), 60))}` : ""),
    ];
  });
  return { closeness: level, count: found[level].size, matches, nearby: [] };
}

/** The frames that a person can see, in reading order. */
function frames() {
  return selectAll("iframe, frame").filter(isShown).map(idOf);
}
