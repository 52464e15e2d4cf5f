// Ranks the page's items against a description, by the words they share. Rare words count for more.

const MAX_FOUND = 20;
const FILLER = words("a an and at by element for from in is it of on or page that the this to with");
const KINDS = Object.entries({
  "button btn icon": "button clickable",
  "link anchor": "link",
  "field input box textbox bar textarea editor": "textbox searchbox spinbutton combobox",
  "search searchbox": "searchbox",
  "dropdown select combobox picker selector list": "combobox listbox",
  "checkbox check tick toggle switch box": "checkbox switch menuitemcheckbox",
  "radio option choice": "radio option menuitemradio",
  "menu menuitem item": "menu menubar menuitem navigation",
  tab: "tab",
  "heading title header headline": "heading",
  "table grid": "table grid treegrid",
  "row entry record": "row",
  "image picture logo img icon": "img",
  "dialog modal popup": "dialog alertdialog",
  "alert error message notice": "alert status",
  slider: "slider",
  form: "form",
  "frame iframe": "iframe",
}).map(([said, roles]) => [words(said), words(roles)]);
const SYNONYMS = [
  "login signin sign log",
  "logout signout",
  "delete remove trash",
  "next forward",
  "previous prev back",
  "search find query filter",
  "submit send save",
  "close dismiss",
  "download export",
  "upload attach",
  "edit change modify",
  "add new create",
  "username user",
].map(words);

/** Lower-case words without accents or a plural s. Scripts that use no spaces give a word for each character. */
function tokensOf(text) {
  const plain = text
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "");
  const tokens =
    plain.match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return tokens.map((token) => (token.length > 3 ? token.replace(/(?<!s)s$/, "") : token));
}

/** How well a word of the query is matched among `tokens`, from 0 to 1. */
function likeness(word, tokens, synonyms) {
  if (tokens.includes(word)) return 1;
  const sharesStem = (token) =>
    Math.min(token.length, word.length) >= 4 && (token.startsWith(word) || word.startsWith(token));
  if (!/\d/.test(word) && tokens.some(sharesStem)) return 0.7;
  return synonyms && tokens.some((token) => synonyms.has(token)) ? 0.5 : 0;
}

function candidatesIn(items) {
  const contexts = new Map();
  const candidates = [];
  for (const [item, ancestors] of everyItem(items)) {
    const { role, element } = item;
    if (role === "listitem" || CELL_ROLES.has(role) || item.isLabel || (role === "row" && !fitsOneLine(item)))
      continue;
    const row = ancestors.findLast(
      (outer) => (outer.role === "row" || outer.role === "listitem") && fitsOneLine(outer),
    );
    if (isText(item) && (row?.role === "row" || ancestors.at(-1)?.role === "heading")) continue;
    const record = row?.element ?? (isControl(item) ? rowOf(element) : null);
    if (record && !contexts.has(record)) {
      const text = row ? flatText(row.items) : tidy(drawnText(record));
      contexts.set(record, { text, tokens: tokensOf(text) });
    }
    const name = item.text ?? (role === "row" || role === "heading" ? flatText(item.items) : item.name);
    const attributes = isControl(item)
      ? ["id", "name", "type", "title", "placeholder", "aria-label"].map((key) => element.getAttribute(key))
      : [];
    if (isControl(item) && !name) attributes.push(hintOf(element));
    if (isNativeField(element) && !isNativeToggle(element))
      attributes.push(shorten(shownValue(element), MAX_NAME));
    const groups = ancestors
      .filter((outer) => GROUP_ROLES.has(outer.role))
      .map((outer) => `${outer.role} ${outer.name}`);
    const context = contexts.get(record);
    candidates.push({
      item,
      name,
      context,
      own: tokensOf(name),
      hidden: tokensOf(attributes.join(" ")),
      around: [...(context?.tokens ?? []), ...tokensOf(groups.join(" "))],
    });
  }
  return candidates;
}

function foundLine({ item, name, context }) {
  if (item.role === "row") return new Outline().rowLine({ ...item, clickable: true }, true);
  const head =
    isText(item) || item.role === "heading"
      ? `${item.role ?? "text"} ${quote(shorten(name, MAX_VALUE))} [${refOf(item.element)}]`
      : headOf(item);
  return context?.text && context.text !== name && bare(context.text) !== name
    ? `${head} in ${quote(shorten(context.text, 100))}`
    : head;
}

/** The best matches as [score, line]. */
function find({ query }) {
  const said = tokensOf(query);
  const sought = [
    ...new Set(said.some((word) => !FILLER.has(word)) ? said.filter((word) => !FILLER.has(word)) : said),
  ];
  const candidates = candidatesIn(pageItems());
  const scores = candidates.map(() => 0);
  const covered = candidates.map(() => 0);
  let coverable = 0;
  for (const word of sought) {
    const synonyms = SYNONYMS.find((group) => group.has(word));
    const roles = new Set(KINDS.flatMap(([kind, roles]) => (kind.has(word) ? [...roles] : [])));
    const matches = candidates.map(({ own, hidden, around }) =>
      Math.max(
        likeness(word, own, synonyms),
        0.7 * likeness(word, hidden, synonyms),
        0.6 * likeness(word, around),
      ),
    );
    const rarity = 1 + 2 / Math.sqrt(matches.filter(Boolean).length || 1);
    candidates.forEach(({ item }, index) => {
      scores[index] += roles.has(item.role) ? 2 + matches[index] : matches[index] * (roles.size ? 1 : rarity);
      if (matches[index] && !roles.size) covered[index] += rarity;
    });
    if (!roles.size && matches.some(Boolean)) coverable += rarity;
  }
  const ranked = candidates
    .flatMap((candidate, index) => {
      if (!scores[index]) return [];
      const { own, item } = candidate;
      const exactness = own.filter((token) => said.includes(token)).length / (own.length || 1);
      return [
        [
          (scores[index] + exactness + (isControl(item) ? 0.5 : 0)) *
            (0.3 + (coverable ? covered[index] / coverable : 0)),
          candidate,
        ],
      ];
    })
    .sort(([a], [b]) => b - a);
  return ranked.slice(0, MAX_FOUND).map(([score, candidate]) => [score, foundLine(candidate)]);
}
