// Tables, ARIA grids and lists as rows of text.

const TABLES = "table, [role=table], [role=grid], [role=treegrid]";
const TABLE_ROWS = "tr, [role=row]";
const TABLE_CELLS = "td, th, [role=cell], [role=gridcell], [role=columnheader], [role=rowheader]";
const LIST_ITEMS = "li, article, [role=listitem], [role=article], [role=option]";
const MAX_COLUMNS = 1000;

/** The outermost elements inside `parent` that match, leaving out what is hidden or in another table. */
function partsOf(parent, selector, found = []) {
  for (const child of childrenOf(parent)) {
    if (!(child instanceof Element) || lookOf(child).gone) continue;
    if (child.matches(selector)) found.push(child);
    else if (!child.matches(TABLES)) partsOf(child, selector, found);
  }
  return found;
}

const ariaNumber = (element, name) => Number(element.getAttribute(`aria-${name}`));

/** Each row's cells by column. A cell that spans stands in every place that it covers. */
function layOut(rows) {
  const spanning = []; // By column: [cell, rows that it has yet to cover].
  return rows.map((row, index) => {
    if (index && parentOf(row) !== parentOf(rows[index - 1]) && row.localName === "tr") spanning.length = 0;
    const cells = spanning.map((span) => (span[1]-- > 0 ? span[0] : undefined));
    let column = 0;
    for (const cell of partsOf(row, TABLE_CELLS)) {
      column = Math.max(column, ariaNumber(cell, "colindex") - 1);
      while (cells[column]) column++;
      const height = cell.rowSpan === 0 ? Infinity : ariaNumber(cell, "rowspan") || cell.rowSpan || 1;
      const end = Math.min(column + (ariaNumber(cell, "colspan") || cell.colSpan || 1), MAX_COLUMNS);
      for (; column < end; column++) {
        cells[column] = cell;
        if (height > 1) spanning[column] = [cell, height - 1];
      }
    }
    return { row, cells };
  });
}

/** What a cell says: its text and its fields' values or, with neither, its icons' names, one a line. */
const cellText = memoized((cell) => {
  if (!cell?.firstChild && !(cell && shadowOf(cell))) return "";
  if (!cell.firstElementChild) return tidy(drawnText(cell));
  const fields = [...cell.querySelectorAll("input, select, textarea")].filter(
    (field) => standIn(field) && roleOf(field) !== "button",
  );
  const values = fields.filter((field) => !isNativeToggle(field)).map(shownValue);
  const text = tidy([...values, drawnText(cell)].join(" "));
  if (text) return text;
  if (fields.some(isNativeToggle)) return String(fields.find(isNativeToggle).checked);
  const icons = [...cell.querySelectorAll("[alt], [aria-label], [title]")].filter(
    (icon) => lookOf(icon).visible && !lookOf(icon).faded,
  );
  return [
    ...new Set(
      icons.map((icon) => unseen(icon.getAttribute("alt") ?? icon.getAttribute("aria-label") ?? icon.title)),
    ),
  ]
    .filter(Boolean)
    .join("\n");
});

const headerText = (cell) =>
  cell
    ? bare(
        (tidy(drawnText(cell)) || authoredName(cell) || unseen(undrawnText(cell))).replace(
          /[▲▼△▽▴▾↑↓↕⇅]/g,
          "",
        ),
      )
    : "";
const isHeaderCell = (cell) => cell.matches("th:not([scope^=row]), [role=columnheader]");
const isBanner = ({ cells }, width) =>
  width > 1 && cells.length > 1 && cells.every((cell) => cell === cells[0]);
const isBold = (cell) => lookOf(cell.querySelector("b, strong") ?? cell).style?.fontWeight >= 600;

function isHeaderRow({ row, cells }, isHeader = isHeaderCell) {
  const named = cells.filter((cell) => cell?.textContent.trim());
  return (
    parentOf(row).localName === "thead" ||
    (named.length > 0 && cells.at(-1) && isHeader(cells.findLast(Boolean)) && named.every(isHeader))
  );
}

/** {columns, hasHeader, body: [{row, cells}], others}. Titles, group headings and footers are not in the body. */
const gridOf = memoized((table) => {
  if (!table.matches(TABLES)) {
    const items = partsOf(table, LIST_ITEMS);
    return {
      columns: ["text"],
      hasHeader: false,
      body: items.map((row) => ({ row, cells: [row] })),
      others: 0,
    };
  }
  const all = layOut(partsOf(table, TABLE_ROWS));
  const width = all.reduce((most, { cells }) => Math.max(most, cells.length), 0);
  const lines = all.filter(
    (line) => line.cells.length && parentOf(line.row).localName !== "tfoot" && !isBanner(line, width),
  );
  let height = lines.findIndex((line) => !isHeaderRow(line));
  if (height < 0) height = lines.length;
  // Old pages have no <th>, and set their headers in bold.
  if (!height && lines.length > 1 && isHeaderRow(lines[0], isBold) && !isHeaderRow(lines[1], isBold))
    height = 1;
  const header = lines.slice(0, height);
  const nameOf = (column) =>
    [...new Set(header.map(({ cells }) => headerText(cells[column])))].filter(Boolean).join(" ");
  const columns = Array.from({ length: width }, (_, column) => nameOf(column) || String(column + 1));
  const repeatsHeader = (line) =>
    isHeaderRow(line) &&
    header.some(({ cells }) =>
      cells.every((cell, column) => headerText(cell) === headerText(line.cells[column])),
    );
  const body = lines.slice(height).filter((line) => isShown(line.row) && !repeatsHeader(line));
  return { columns, hasHeader: height > 0, body, others: all.length - body.length };
});

/** A row's cells travel as one text: `tidy` leaves no tab in them. */
function rowsOf(table, withRefs) {
  const { columns, hasHeader, body, others } = gridOf(table);
  return {
    ref: refOf(table),
    name: groupName(table),
    columns,
    hasHeader,
    rows: body.map(({ cells }) => columns.map((_, column) => cellText(cells[column])).join("\t")),
    refs: withRefs ? body.map(({ row }) => refOf(row)) : [],
    undrawn: Math.max(ariaNumber(table, "rowcount") - body.length - others, 0),
  };
}

/** Each table, with its names, best first: its own, the heading before it, its columns'. */
function namedTables() {
  let heading = "";
  return selectAll(`${TABLES}, h1, h2, h3, h4, h5, h6, [role=heading]`)
    .filter(isShown)
    .flatMap((element) => {
      if (element.matches(TABLES))
        return [
          [
            element,
            [[bare(groupName(element))], [heading], gridOf(element).hasHeader ? gridOf(element).columns : []],
          ],
        ];
      heading = bare(drawnText(element));
      return [];
    });
}

/** {rank, tables, nearby}: the tables that `name` fits best, or with no name all of them. */
function findTables({ title: name, withRefs }) {
  const named = namedTables();
  const rankOf = (names) =>
    name === null ? 0 : names.findIndex((some) => closeness(some, bare(name), false) !== null);
  const rank = Math.min(...named.map(([, names]) => rankOf(names)).filter((found) => found >= 0), 9);
  const tables = named
    .filter(([, names]) => rankOf(names) === rank)
    .map(([table]) => rowsOf(table, withRefs));
  return { rank, tables, nearby: named.map(([, names]) => names.flat().find(Boolean)).filter(Boolean) };
}

const readTable = ({ id, withRefs }) => rowsOf(elementOf(id), withRefs);
const tableAround = (element) => closest(parentOf(element), (outer) => outer.matches(TABLES));

/** What an action on a cell goes to: its one control if it has just one, else the cell. */
function controlIn(cell) {
  const controls = everyItem(itemsOf(cell))
    .filter((item) => isControl(item) && item.role !== "clickable")
    .toArray();
  return controls.length === 1 ? controls[0].element : cell;
}

function cellIn({ id, column, asControl }) {
  const row = elementOf(id);
  const cell = gridOf(tableAround(row)).body.find((line) => line.row === row)?.cells[column];
  if (!cell) throw new Refusal("This row has no cell in that column.");
  return refOf(asControl ? controlIn(cell) : cell);
}

/** The rows, list items and cards that have `text` as one of their texts. */
function rowsWith({ text }) {
  const says = (item) => closeness([bare(item.text ?? item.drawn ?? "")], bare(text), false) !== null;
  return [
    ...new Set(
      everyItem(pageItems())
        .filter(says)
        .map(({ element }) => rowAround(element)),
    ),
  ]
    .filter(Boolean)
    .map(refOf);
}
