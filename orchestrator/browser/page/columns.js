// Which column a table's cell is in, where cells span rows.

/** Each row's cells by column, or null for a table in which no cell spans rows. */
const spansOf = memoized((table) =>
  table.querySelector(':scope > * > tr > [rowspan]:not([rowspan="1"])')
    ? new Map(layOut([...table.rows]).map(({ row, cells }) => [row, cells]))
    : null,
);

function spannedCells(row) {
  const table = row instanceof HTMLTableRowElement && row.closest("table");
  return table ? spansOf(table)?.get(row) : undefined;
}

const cellsByColumn = memoized((row) => spannedCells(row) ?? layOut([row])[0].cells);

/** A row's items, with the text of each cell that reaches down into it, so that columns line up. */
function cellItemsOf({ element, items }) {
  const cells = spannedCells(element);
  if (!cells) return items;
  const own = new Map(items.map((item) => [item.element, item]));
  return [...new Set(cells)].filter(Boolean).flatMap((cell) => {
    if (cell.parentNode === element) return own.get(cell) ?? [];
    const text = shorten(tidy(drawnText(cell)), MAX_NAME);
    return { role: "cell", element: cell, items: text ? [{ text, element: cell }] : [] };
  });
}

/** The header of a cell's column. Nothing for the first two, where the cell before names the row. */
function headerAbove(cell) {
  const row = cell.parentNode;
  const first = row.closest("table")?.querySelector("tr");
  if (!first || first === row || first.querySelector("td")) return "";
  const column = cellsByColumn(row).indexOf(cell);
  const header = column > 1 && cellsByColumn(first)[column];
  return header ? shorten(tidy(drawnText(header)), MAX_NAME) : "";
}
