// The signs that a list goes on over more pages.

const NEXT_WORDS =
  /^(((go to |show )?next( page)?|older|weiter|nächste( seite)?|suivante?|siguiente|(load|show) more) ?[›»>→]*|[›»→])$/i;
const PAGE_PARAMETER = /^_?(p|pg|page|page_?(no|num|number|index)|offset|start|skip)$/i;
const PAGE_COUNTER =
  /(?:\b(?:page|seite|página|pagina) |\d ?(?:-|–|to|bis|à) ?)(\d[\d,.]*) (?:of|von|sur|de|van|di|\/) (\d[\d,.]*)/i;

function leadsToLaterPage(link) {
  const there = URL.parse(link.href);
  if (!there || there.pathname !== location.pathname) return false;
  const here = new URLSearchParams(location.search);
  return [...there.searchParams].some(
    ([name, value]) => PAGE_PARAMETER.test(name) && Number(value) > Number(here.get(name) ?? 1),
  );
}

function leadsOn(control) {
  const saysNext =
    control.matches("[rel~=next]") ||
    [drawnText(control), control.getAttribute("aria-label"), control.title].some((name) =>
      NEXT_WORDS.test(tidy(name ?? "")),
    );
  return (saysNext || leadsToLaterPage(control)) && isShown(control) && !isSwitchedOff(control);
}

/** {content, control, counter}: what tells this page of rows from the next, and what says that one follows. */
function paging({ byTables = true } = {}) {
  const tables = selectAll(TABLES).filter((table) => isShown(table) && !table.querySelector(TABLES));
  const rest = document.body?.innerText ?? "";
  const content = (byTables && tables.map((table) => table.innerText).join("\n")) || rest;
  const outside = tables.reduce((text, table) => text.replace(table.innerText.trim(), ""), rest);
  const [counter, shown, total] = tidy(outside).match(PAGE_COUNTER) ?? [];
  const count = (digits) => Number(digits.replace(/\D/g, ""));
  const control = selectAll("a[href], button, [role=button]").find(
    (own) => !tables.includes(tableAround(own)) && leadsOn(own),
  );
  let digest = 0;
  for (let index = 0; index < content.length; index++)
    digest = (Math.imul(digest, 31) + content.charCodeAt(index)) | 0;
  return {
    content: `${content.length}:${digest}`,
    control: control ? `${roleOf(control)} ${quote(itemOf(control).name)}` : "",
    counter: counter && count(shown) < count(total) ? quote(counter) : "",
  };
}
