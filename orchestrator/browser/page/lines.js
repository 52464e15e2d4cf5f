// Items as the lines that the agent reads: one control a line, one table row a line, and text in quotes.

const MAX_VALUE = 300;
const MAX_OPTIONS = 15;
const MAX_SPAN = 20;
const TABLE_ROLES = words("table grid treegrid");
const WORTH_A_LINE_ONLY_IF_NAMED = words(
  "banner complementary contentinfo form group region search tabpanel toolbar",
);
// Nothing is done to these, and nobody reads one again by itself.
const NEED_NO_REF = words("banner contentinfo menubar navigation search tablist toolbar");

const titleOf = ({ role, name }) => (name ? `${role} ${quote(name)}` : role);

function optionsNote(options, limit) {
  const labels = options
    .slice(0, limit)
    .map((option) => quote(shorten(optionLabel(option) || option.value, MAX_NAME)));
  const more = options.length > limit ? ` and ${options.length - limit} more (read this ref)` : "";
  return labels.length ? `options: ${labels.join(", ")}${more}` : "";
}

function valueNotes({ element, role }, inFull) {
  if (isSecret(element)) return ["password", element.value ? "filled" : "empty"];
  if (role === "progressbar")
    return [`value=${quote(String(element.getAttribute("aria-valuenow") ?? element.value ?? ""))}`];
  if (!FIELD_ROLES.has(role) && !isSelect(element) && !isFileInput(element)) return [];
  const value = shownValue(element);
  const notes = [value && `value=${quote(inFull ? value : shorten(value, MAX_VALUE))}`];
  if (!inFull && value.length > MAX_VALUE) notes.push("(read this ref for all of it)");
  if (isFileInput(element)) notes.unshift("file");
  if (isInput(element) && FORMAT_OF_INPUT.has(element.type))
    notes.push(`format=${FORMAT_OF_INPUT.get(element.type)}`);
  if (isInput(element) && element.type === "range")
    notes.push(`range=${Number(element.min)}..${Number(element.max || 100)}`);
  if (element.multiple) notes.push("multiple");
  return notes;
}

/** An item's own line, without what is inside it. `inFull` adds what a whole page has no room for. */
function headOf(item, { inFull = false, withOptions = true } = {}) {
  const { element, role, name } = item;
  const parts = [titleOf(item), `[${refOf(item.target ?? element)}]`, ...valueNotes(item, inFull)];
  if (isControl(item) || role === "row") parts.push(...statesOf(element, role));
  if (role === "link" && inFull)
    parts.push(`href=${quote(shorten(element.getAttribute("href") ?? "", MAX_VALUE))}`);
  else if (!name && !item.items && !isNativeField(element) && hintOf(element))
    parts.push(`hint=${quote(shorten(hintOf(element), 60))}`);
  const options = isSelect(element) ? element.options : isInput(element) ? element.list?.options : null;
  if (options && withOptions)
    parts.push(
      optionsNote(
        [...options].filter((option) => !option.hidden && option.style.display !== "none"),
        inFull ? Infinity : MAX_OPTIONS,
      ),
    );
  return parts.filter(Boolean).join(" ");
}

/** Without the texts that only repeat a name: labels, captions, and the words next to a field or picture. */
function withoutRepeats(items, parent) {
  const says = (item, text) => item && !isText(item) && !item.drawn && item.name === bare(text);
  return items.filter((item, index) => {
    if (item.role === "heading")
      return !(parent?.name && parent.name === flatText(item.items) && !holds(item.items, isControl));
    if (item.role === "img")
      return ![items[index - 1], items[index + 1]].some(
        (other) => other && item.name === (other.text ?? other.name),
      );
    if (!isText(item)) return true;
    return !(
      item.isLabel ||
      item.text === parent?.name ||
      says(items[index + 1], item.text) ||
      says(items[index - 1], item.text)
    );
  });
}

const NOT_OF_THE_BODY =
  "thead > *, tfoot > *, :not(:has(td, [role=cell], [role=gridcell], [role=rowheader]))";
const isBodyRow = ({ role, element }) =>
  (role === "row" || role === "skipped") && !element.matches(NOT_OF_THE_BODY);
const isBlock = (item) => item.role === "row" || item.role === "iframe" || TABLE_ROLES.has(item.role);

class Outline {
  lines = [];
  offScreen = { [-1]: 0, [1]: 0 };

  constructor({ onScreenOnly = false, controlsOnly = false, depth = Infinity, inFull = false } = {}) {
    Object.assign(this, { onScreenOnly, controlsOnly, depth, inFull });
  }

  /** Items side by side on one line. Within a table's cell, text needs no quotes. */
  inline(items, inCell, parent) {
    return withoutRepeats(items, parent)
      .map((item) => {
        if (isText(item)) return inCell ? item.text.replace(/[|"]/g, "\\$&") : quote(item.text);
        const inside = item.items ? this.inline(item.items, inCell, item) : "";
        if (item.role === "img") return titleOf(item);
        const hasHead = isControl(item) || item.role === "progressbar";
        return [
          hasHead && headOf(item, { withOptions: !inCell || !this.repeatsOptions(item.element) }),
          inside,
        ]
          .filter(Boolean)
          .join(" ");
      })
      .filter(Boolean)
      .join(" ");
  }

  /** A column of selects lists its options once. */
  repeatsOptions(element) {
    if (!isSelect(element)) return false;
    const [before, now] = [this.lastOptions, element.textContent];
    this.lastOptions = now;
    return before === now;
  }

  rowLine(row, hasColumns) {
    const parts = hasColumns ? cellItemsOf(row) : row.items;
    const cells = parts.map((cell) => (CELL_ROLES.has(cell.role) ? cell.items : [cell]));
    const texts = cells.map((items) => flatText(items));
    const shown = cells.map((items, index) => {
      const [only] = items;
      // A row's checkbox is commonly named after the row, which this line spells out anyway.
      if (
        items.length === 1 &&
        TOGGLE_ROLES.has(only.role) &&
        texts.some((text, other) => other !== index && text.length > 2 && only.name.includes(text))
      ) {
        return this.inline([{ ...only, name: "" }], true);
      }
      const next = cells[index + 1]?.[0];
      const isLabel =
        !hasColumns && next && !next.drawn && next.name === bare(texts[index]) && !holds(items, isControl);
      const spanned =
        hasColumns && index + 1 < cells.length ? Math.min(parts[index].element.colSpan ?? 1, MAX_SPAN) : 1;
      return isLabel ? "" : this.inline(items, true) + " |".repeat(spanned - 1);
    });
    if (!shown.some(Boolean)) return "";
    const isTarget = row.clickable || row.element.hasAttribute("aria-selected");
    const head = isTarget ? `${headOf(row)} ` : "";
    return `${head}| ${(hasColumns ? shown : shown.filter(Boolean)).join(" | ")}`.trimEnd();
  }

  addAll(items, level, parent) {
    for (const item of withoutRepeats(items, parent)) this.add(item, level, parent);
    return this;
  }

  add(item, level, parent) {
    const { role, items } = item;
    // A tab or menu item that is nothing but a link is told once, with the link's ref.
    if (
      isControl(item) &&
      items?.length === 1 &&
      items[0].role === "link" &&
      items[0].drawn &&
      [items[0].name, ""].includes(item.name)
    ) {
      const [{ name, element }] = items;
      if (statesOf(item.element, role).length)
        return this.add({ ...item, items: undefined, name, target: element }, level, parent);
      return this.add(items[0], level, parent);
    }
    const isOneLine =
      !items || role === "heading" || ((role === "row" || role === "listitem") && fitsOneLine(item));
    if (isText(item) && /^[|/·•›»]$/.test(item.text)) return;
    if (!isOneLine) return this.addGroup(item, level, parent);
    if (this.onScreenOnly && item.place !== ON_SCREEN) return void this.offScreen[item.place]++;
    if (this.controlsOnly && role !== "iframe" && !item.clickable && !holds([item], isControl)) return;
    this.push(this.lineOf(item, parent), level);
  }

  lineOf(item, parent) {
    const { role, items } = item;
    if (isText(item)) return quote(item.text);
    if (role === "row") return this.rowLine(item, !parent || hasColumns(parent));
    if (role === "iframe") return `${titleOf(item)} [${refOf(item.element)}]${frameMarkOf(item.element)}`;
    if (role === "img" && item.name) return titleOf(item);
    if (role === "heading") return `heading ${this.inline(items, false)}`;
    if (role === "listitem")
      return (withoutRepeats(items).length > 1 ? "- " : "") + this.inline(items, false);
    return headOf(item, { inFull: this.inFull });
  }

  addGroup(item, level, parent) {
    const { role, items, name } = item;
    const isLayout =
      TABLE_ROLES.has(role) &&
      !name &&
      !items.some((row) => row.role === "skipped" || (row.role === "row" && fitsOneLine(row)));
    const onlyWraps = isControl(item) && !name && isControl(items[0]) && !statesOf(item.element, role).length;
    const isMere =
      onlyWraps ||
      role === "row" ||
      role === "listitem" ||
      CELL_ROLES.has(role) ||
      isLayout ||
      (!name && WORTH_A_LINE_ONLY_IF_NAMED.has(role));
    if (isMere) return this.addAll(items, level, role === "row" ? parent : undefined);
    const rows = TABLE_ROLES.has(role) && items.length > 10 && items.filter(isBodyRow);
    const count = rows ? ` ${rows.length} rows` : "";
    if (level + 1 >= this.depth)
      return this.push(`${headOf(item)}${count} (read this ref for what is inside)`, level);
    const start = this.lines.length;
    this.push(NEED_NO_REF.has(role) ? titleOf(item) : headOf(item) + count, level);
    // Rows mean little without the header, even when it has scrolled away.
    const header =
      TABLE_ROLES.has(role) &&
      this.onScreenOnly &&
      item.place === ON_SCREEN &&
      items[0].role === "skipped" &&
      hasColumns(item);
    if (header) this.push(this.lineOf(itemOf(items[0].element), item), level + 1);
    this.addAll(header ? items.slice(1) : items, level + 1, item);
    const isEmpty = this.lines.length === start + 1;
    if (isEmpty && !(isControl(item) && (item.place === ON_SCREEN || !this.onScreenOnly))) this.lines.pop();
  }

  push(line, level) {
    if (line) this.lines.push(" ".repeat(level) + line);
  }

  toString() {
    const sides = [
      [-1, "above"],
      [1, "below or beside"],
    ].filter(([side]) => this.offScreen[side]);
    const counts = sides.map(([side, where]) => `${this.offScreen[side]} ${where}`).join(", ");
    return [
      ...this.lines,
      ...(counts ? [`(Lines off screen: ${counts}. Scroll, or read with filter "all".)`] : []),
    ].join("\n");
  }
}

const MAX_PARTS_IN_LIST_ITEM = 8;
const MAX_PARTS_IN_CELL = 25;

function fitsOneLine({ role, items }) {
  if (role === "row")
    return !holds(
      items,
      (item) => isBlock(item) || item.role === "skipped" || item.items?.length > MAX_PARTS_IN_CELL,
    );
  return (
    items.length <= MAX_PARTS_IN_LIST_ITEM &&
    !holds(
      items,
      (item) =>
        isBlock(item) || item.role === "skipped" || item.role === "listitem" || GROUP_ROLES.has(item.role),
    )
  );
}

/** Whether a table's cells line up under headers, so that an empty one has to keep its place. */
const hasColumns = (table) => tableHasColumns(table.element);
const tableHasColumns = memoized((table) => {
  const first = table.querySelector("tr, [role=row]");
  return (
    Boolean(first) &&
    (first.childElementCount > 2 || (first.childElementCount === 2 && !first.querySelector("td")))
  );
});

function read({ id, filter, depth }) {
  if (id === null) {
    const onScreenOnly = filter !== "all";
    const outline = new Outline({ onScreenOnly, controlsOnly: filter === "interactive", depth }).addAll(
      pageItems(onScreenOnly),
      0,
    );
    if (modalDialog()) outline.push("(This dialog blocks the rest of the page. Escape may close it.)", 0);
    return String(outline);
  }
  const element = elementOf(id);
  const items = isNativeField(element) || isArea(element) ? [itemOf(element)] : itemsOf(element);
  const inFull = items.length === 1 && !items[0].items;
  return String(
    new Outline({ controlsOnly: filter === "interactive", depth: depth + 1, inFull }).addAll(items, 0),
  );
}
