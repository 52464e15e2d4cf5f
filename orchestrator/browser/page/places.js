// What steps need to know of an element, and what the learner needs to know of a page.

const MAX_LABEL = 60;
const MAX_UNIT = 12;

/** The short word that stands last, after a field or a value: "kg", "%", "boxes". */
function unitAfter(element) {
  const isSaid = (node) => (node instanceof Element ? tidy(drawnText(node)) || node.matches(FOCUSABLE) && isShown(node) : node instanceof Text && node.data.trim());
  const siblings = childrenOf(parentOf(element));
  const [next, ...others] = siblings.slice(siblings.indexOf(element) + 1).filter(isSaid);
  if (!next || others.length || next.matches?.(`${FOCUSABLE}, label, dt`) || next.querySelector?.(FOCUSABLE)) return "";
  const text = tidy(next instanceof Element ? drawnText(next) : next.data);
  return text.length <= MAX_UNIT && !/\d|^[*:]$/.test(text) ? text : "";
}

function factsOf({ id, outer }) {
  const element = nodeOf(id);
  if (!element?.isConnected || !isCurrent(handles[id], element)) return { isFresh: false };
  return { isFresh: true, isOff: isSwitchedOff(element), unit: unitAfter(element), isInside: outer !== null && isWithin(element, nodeOf(outer)) };
}

function takeFocus({ id }) {
  const element = elementOf(id);
  element.focus();
  if (!isWithin(focusedElement(), element)) throw new Refusal(`${titleOf(itemOf(element))} does not take the focus, so no key can go to it.`);
}

/** Whether its rows are records. A table that lays out a page or a form has no header, and seldom a name. */
function isDataTable(table) {
  const { hasHeader, body } = gridOf(table);
  return !table.querySelector(TABLES) && (hasHeader || (Boolean(groupName(table)) && !body.some(({ cells }) => cells[0]?.localName === "th")));
}

/** Ways to name an element as a target, best first. The host tries them. */
function namesFor(element) {
  const item = itemOf(element);
  const name = bare(item.name ?? "");
  const id = element.getAttribute("id");
  const isControlRole = CONTROL_ROLES.has(item.role) && item.role !== "clickable";
  return [
    name && isField(item) && ["label", name],
    name && (isControlRole || item.role === "img") && [item.role, name],
    name && !isField(item) && ["text", name],
    // A selector would not notice a change of name, so it is only for what has none.
    !name && /^[a-z][a-z_-]*$/i.test(id ?? "") && ["css", `#${id}`],
  ].filter(Boolean);
}

function groupsAround(element) {
  const group = closest(parentOf(element), (outer) => GROUP_ROLES.has(roleOf(outer)) && groupName(outer));
  return group ? [[roleOf(group), bare(groupName(group))], ...groupsAround(group)] : [];
}

const frameName = ({ id }) => (isFrame(nodeOf(id)) ? bare(itemOf(nodeOf(id)).name) : null);

/** The element that an action is about to go to: the one with this id, at this point, or with the focus. */
function describe({ id, point }) {
  const hit = id !== null ? elementOf(id) : point ? elementAt(...point) : focusedElement();
  if (hit && isFrame(hit) && id === null) {
    const { left, top, scale } = contentOrigin(hit);
    return { frame: idOf(hit), point: point && [(point[0] - left) / scale, (point[1] - top) / scale] };
  }
  if (!hit || (hit === document.body && !hit.isContentEditable)) return null;
  const element = id !== null ? hit : (controlAround(hit) ?? closest(hit, (outer) => outer.control)?.control ?? hit);
  const table = tableAround(element);
  const index = table && isDataTable(table) ? gridOf(table).body.findIndex(({ row }) => isWithin(element, row)) : -1;
  const line = index >= 0 ? gridOf(table).body[index] : null;
  const row = line?.row ?? rowOf(element);
  const role = roleOf(element);
  const column = line ? line.cells.findIndex((cell) => cell && (element === row ? cellText(cell) && controlIn(cell) === cell : isWithin(element, cell))) : -1;
  return {
    ref: refOf(element), names: namesFor(element), href: role === "link" ? element.href ?? "" : "",
    kind: TOGGLE_ROLES.has(role) ? "toggle" : takesText(element) ? "text" : isSelect(element) || role === "combobox" || role === "listbox" ? "choice" : "other",
    value: TOGGLE_ROLES.has(role) ? String(isChecked(element)) : isField(itemOf(element)) ? shownValue(element) : "",
    unit: takesText(element) && !line ? unitAfter(element) : "", leadsOn: !line && leadsOn(element),
    groups: groupsAround(element), row: row ? refOf(row) : "", rowTexts: row && !line ? rowTexts(row).map(tidy) : [],
    table: line ? refOf(table) : "", index, column,
    isCellsOwn: column >= 0 && (controlIn(line.cells[column]) === element || (!CONTROL_ROLES.has(role) && controlIn(line.cells[column]) === line.cells[column])),
  };
}

/** [label, value, unit] for each way in which `{beside: label}` would find a value from this item. */
function* pairsOf(item) {
  const text = item.text ?? item.drawn;
  const value = text.length <= MAX_LABEL && valueBeside(item.element);
  if (value && !isSecret(value)) {
    const said = isNativeToggle(value) ? String(value.checked) : isNativeField(value) ? shownValue(value) : plainText(itemsOf(value));
    yield [bare(text), said, /^[\d.,\s-]+$/.test(said) ? unitAfter(value) : ""];
  }
  const first = item.element.firstElementChild;
  for (const label of new Set([text.split(/[:：]/)[0].trim(), first ? bare(drawnText(first)) : ""])) {
    const rest = label && label.length <= MAX_LABEL && textAfter(item, label);
    if (rest) yield [label, rest, ""];
  }
}

function surveyPlaces() {
  const tables = new Set(namedTables().map(([table]) => table).filter(isDataTable));
  const found = { texts: [], pairs: [], links: [], state: [], tables: [...tables].map((table) => rowsOf(table, false)), ...paging() };
  for (const item of everyItem(pageItems())) {
    const { element, role } = item;
    if (role === "link" && element.href) found.links.push([refOf(element), bare(item.name), element.href]);
    if (role && isField(item)) found.state.push(`${isChecked(element)} ${shownValue(element)}`);
    if (!(item.text ?? item.drawn) || tables.has(tableAround(element))) continue;
    found.texts.push(item.text ?? item.drawn);
    found.pairs.push(...pairsOf(item));
  }
  return found;
}
