// Items as plain text.

const SURROUNDINGS = words("banner contentinfo navigation");

function textLines(items, leaveOut) {
  const lines = [];
  let previous = null;
  for (const item of items) {
    const own = linesOfItem(item, leaveOut);
    if (!own.length) continue;
    if (previous && own.length === 1 && sharesLine(previous, item))
      lines[lines.length - 1] += (/^[.,;:!?)]/.test(own[0]) ? "" : " ") + own[0];
    else for (const line of own) lines.push(line);
    previous = item;
  }
  return lines;
}

/** Whether two neighbours are parts of one sentence, as a link is with the words around it. */
function sharesLine(first, second) {
  if (
    (isText(first) && isText(second)) ||
    first.items ||
    second.items ||
    first.role === "iframe" ||
    second.role === "iframe"
  )
    return false;
  const blockOf = ({ element }) => closest(element, (outer) => !lookOf(outer).display?.startsWith("inline"));
  return blockOf(first) === blockOf(second);
}

function linesOfItem(item, leaveOut) {
  const { role, element, items } = item;
  if (isText(item)) return [item.text];
  if (role === "iframe") return [frameMarkOf(element)];
  if (leaveOut?.(item)) return [];
  if (role === "row" && fitsOneLine(item)) {
    const cells = cellItemsOf(item).map(
      (cell) => linesOfItem(cell).join(" ") || (cell.items?.find((part) => part.role === "img")?.name ?? ""),
    );
    return cells.some(Boolean) ? [cells.join(" | ").replace(/^ \| /, "| ").trimEnd()] : [];
  }
  if (items) return textLines(items, leaveOut);
  if (TOGGLE_ROLES.has(role) && isChecked(element)) return [`[x] ${item.drawn ?? ""}`.trim()];
  const text = FIELD_ROLES.has(role) || isSelect(element) ? shownValue(element) : (item.drawn ?? "");
  return text.split("\n").map(tidy).filter(Boolean);
}

const plainText = (items) => textLines(items).join("\n");

/** The page's text. With `mainOnly`, a page that marks its main content loses the menus around it. */
function pageText({ mainOnly }) {
  const items = pageItems();
  const main = mainOnly && everyItem(items).find((item) => item.role === "main");
  if (!main) return plainText(items);
  let leftOut = false;
  const leaveOut = ({ role, element }) =>
    SURROUNDINGS.has(role) &&
    !isWithin(element, main.element) &&
    !isWithin(main.element, element) &&
    (leftOut = true);
  const lines = textLines(items, leaveOut);
  return [...lines, ...(leftOut ? ["(Menus, header and footer left out: read_page has them.)"] : [])].join(
    "\n",
  );
}

function textOf({ id }) {
  const element = elementOf(id);
  if (isSecret(element)) throw new Refusal("A password field cannot be read.");
  if (handles[id].part) return handles[id].part;
  if (isNativeToggle(element)) return String(element.checked);
  return isNativeField(element) ? shownValue(element) : plainText(itemsOf(element));
}
