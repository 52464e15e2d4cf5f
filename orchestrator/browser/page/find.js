// Ranks the page's items against a description, by the words they share. Rare words count for more.

const FILLER = words("a an and at by element for from in is it of on or that the this to with");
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

const WORD = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|[\p{L}\p{M}\p{N}]+/gu;

/** Lower-case words without accents or a plural s. Scripts that use no spaces give a word for each character. */
const tokensOf = memoized((text) => {
  const plain = text.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase();
  const tokens = /[^ -~]/.test(plain)
    ? plain
        .normalize("NFKD")
        .replace(/[\u0300-\u036f]/g, "")
        .match(WORD)
    : plain.match(/[a-z\d]+/g);
  const isPlural = (token) => token.length > 3 && token.endsWith("s") && !token.endsWith("ss");
  return (tokens ?? []).map((token) => (isPlural(token) ? token.slice(0, -1) : token));
});

/** How well a word of the query is matched in a text, from 0 to 1. Rows and groups ask for the same text often. */
function likenessTo(word, synonyms) {
  const hasStem = word.length >= 4 && !/\d/.test(word);
  const sharesStem = (token) => token.length >= 4 && (token.startsWith(word) || word.startsWith(token));
  const known = new Map([["", 0]]);
  const measure = (tokens) => {
    if (tokens.includes(word)) return 1;
    if (hasStem && tokens.some(sharesStem)) return 0.7;
    return synonyms && tokens.some((token) => synonyms.has(token)) ? 0.5 : 0;
  };
  return (text) => known.get(text) ?? known.set(text, measure(tokensOf(text))).get(text);
}

const NAMING_ATTRIBUTES = ["id", "name", "type", "title", "placeholder", "aria-label"];

/** The words that a control does not show, and a field's value. */
function hiddenWordsOf({ element, name }) {
  const said = NAMING_ATTRIBUTES.map((attribute) => element.getAttribute(attribute));
  if (!name) said.push(hintOf(element));
  if (isNativeField(element) && !isNativeToggle(element)) said.push(shorten(shownValue(element), MAX_NAME));
  return said.join(" ");
}

const textOfRecord = memoized((record) => tidy(drawnText(record)));

/** What may be found, each with its `name`, the `context` of the row around it, and the `groups` it is in. */
function candidatesIn(items, { row, context, groups = "", inHeading } = {}, candidates = []) {
  for (const item of items) {
    const { role, element } = item;
    const isRecord = (role === "row" || role === "listitem") && fitsOneLine(item);
    const isPartOfMore = isText(item)
      ? item.isLabel || row?.role === "row" || inHeading
      : role === "listitem" || CELL_ROLES.has(role) || (role === "row" && !isRecord);
    if (!isPartOfMore) {
      const record = !row && isControl(item) && rowOf(element);
      candidates.push({
        item,
        row,
        name: item.text ?? (role === "row" || role === "heading" ? flatText(item.items) : item.name),
        hidden: isControl(item) ? hiddenWordsOf(item) : "",
        context: record ? textOfRecord(record) : (context ?? ""),
        groups,
      });
    }
    if (!item.items) continue;
    const inside = {
      row: isRecord ? item : row,
      context: isRecord ? flatText(item.items) : context,
      groups: GROUP_ROLES.has(role) ? `${groups} ${role} ${item.name}` : groups,
      inHeading: role === "heading",
    };
    candidatesIn(item.items, inside, candidates);
  }
  return candidates;
}

function foundLine({ item, name, context }) {
  if (item.role === "row") return new Outline().rowLine({ ...item, clickable: true }, true);
  const head =
    isText(item) || item.role === "heading"
      ? `${item.role ?? "text"} ${quote(shorten(name, MAX_VALUE))} [${refOf(item.element)}]`
      : headOf(item);
  const addsToIt = context && context !== name && bare(context) !== name;
  return addsToIt ? `${head} in ${quote(shorten(context, 100))}` : head;
}

/** The `most` best matches as [score, line], down to a `share` of the best one's score. */
function find({ query, most, share }) {
  const said = tokensOf(query.replace(/\b(on|in|of) (the|this) page\b/gi, ""));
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
    const [loosely, strictly] = [likenessTo(word, synonyms), likenessTo(word)];
    const matches = candidates.map(({ name, hidden, context, groups }) =>
      Math.max(loosely(name), 0.7 * loosely(hidden), 0.6 * strictly(context), 0.6 * strictly(groups)),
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
      const { name, item } = candidate;
      const own = tokensOf(name);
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
  // A row's line has all that is in it.
  const told = new Set();
  const isNews = ([, { item, row }]) => !(row?.role === "row" && told.has(row)) && told.add(item);
  return ranked
    .filter(([score]) => score >= ranked[0][0] * share)
    .filter(isNews)
    .slice(0, most)
    .map(([score, candidate]) => [score, foundLine(candidate)]);
}
