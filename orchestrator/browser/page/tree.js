// The page as a tree of items, which every kind of read starts from. An item is a run of text
// {text, element, place} or an element that has a role {role, element, place, name, items}.

const UNDRAWN_INSIDE = words(
  "audio canvas embed head img meter noscript object progress script style template video",
);
const SHADOW_HOSTS = words("article aside blockquote div footer header main nav p section span");
const MIN_ENTRY_PIXELS = 16;
const MAX_NESTING = 400;

// A closed root that the HTML declares passes by the tracker. Only the host can tell who has one.
const probedHosts = new WeakSet();
let suspectHosts = [];

function noteIfSuspect(element, tag, look, isEmpty) {
  if (!(tag.includes("-") || (isEmpty && SHADOW_HOSTS.has(tag))) || !look.shown) return;
  if (shadowOf(element) || probedHosts.has(element)) return;
  probedHosts.add(element);
  suspectHosts.push(element);
}

/** With more slots in the document than the reader has seen, any element may be a host. True if so. */
function suspectAllHosts({ slots }) {
  if (slots <= selectAll("slot").length) return false;
  for (const element of selectAll([...SHADOW_HOSTS].join()))
    noteIfSuspect(element, tagOf(element), lookOf(element), true);
  return true;
}

const isText = (item) => item.text !== undefined;
const isControl = ({ role, element }) => CONTROL_ROLES.has(role) || (role === "listbox" && isSelect(element));
const holds = (items, test) => items.some((item) => test(item) || (item.items && holds(item.items, test)));

function flatText(items) {
  let text = "";
  for (const item of items) {
    const part = item.text ?? (item.items ? flatText(item.items) : item.drawn);
    if (part) text = text ? `${text} ${part}` : part;
  }
  return text;
}

/** Collects items in reading order, joining inline text into runs. */
class Flow {
  items = [];
  run = null;

  addText(text, element, place, isLabel) {
    if (this.run && this.run.isLabel !== isLabel) this.breakLine();
    if (!this.run) this.run = { text: "", element, place, isLabel };
    else if (!isWithin(element, this.run.element))
      this.run.element = closest(this.run.element, (outer) => isWithin(element, outer));
    if (place === ON_SCREEN) this.run.place = place;
    this.run.text += text;
  }

  addSpace() {
    if (this.run) this.run.text += " ";
  }

  add(item) {
    this.breakLine();
    this.items.push(item);
  }

  breakLine() {
    if (this.run && (this.run.text = tidy(this.run.text))) this.items.push(this.run);
    this.run = null;
    return this.items;
  }
}

function visitText(node, element, flow, scope) {
  const text = node.data;
  if (!text.trim())
    return text.includes("\n") && keepsLineBreaks(element) ? flow.breakLine() : flow.addSpace();
  const place = placeOfText(node, element);
  if (place === null) return;
  const add = (line) =>
    flow.addText(scope.inPointer ? line : marked(line, element, flow), element, place, scope.inLabel);
  if (!text.includes("\n") || !keepsLineBreaks(element)) return add(text);
  text.split("\n").forEach((line, index) => {
    if (index) flow.breakLine();
    add(line);
  });
}

/** Marks what changes a figure's meaning: an old price is struck out, and 12 with a raised 99 is not 1299. */
function marked(text, element, flow) {
  if (!/\d/.test(text)) return text;
  if (element.localName === "sup" && /\d$/.test(flow.run?.text ?? "")) return `^${text}`;
  return isStruck(element) ? text.replace(/\S(.*\S)?/s, "~~$&~~") : text;
}

function isStruck(element) {
  const { style, display } = lookOf(element);
  return (
    style.textDecorationLine.includes("line-through") || (display === "inline" && isStruck(parentOf(element)))
  );
}

const keepsLineBreaks = (element) => lookOf(element).style.whiteSpaceCollapse !== "collapse";

function visitChildren(element, tag, flow, scope) {
  if (UNDRAWN_INSIDE.has(tag) || scope.nesting > MAX_NESTING) return;
  let isEmpty = true;
  scope.nesting++;
  for (const child of childrenOf(element, tag)) {
    const isElement = child instanceof Element;
    if (isElement) visit(child, flow, scope);
    else if (child instanceof Text) visitText(child, element, flow, scope);
    isEmpty &&= !(isElement || child.data?.trim());
  }
  scope.nesting--;
  noteIfSuspect(element, tag, lookOf(element), isEmpty);
}

// Styled checkboxes and file buttons are real inputs, made transparent or tucked away behind their label.
const canBeStyledAway = (element) => isNativeToggle(element) || isFileInput(element);
const standsForItself = (field) => (canBeStyledAway(field) ? lookOf(field).present : isShown(field));
const standIn = (field) =>
  standsForItself(field) ? field : canBeStyledAway(field) ? labelsOf(field).find(isShown) : undefined;

function fieldItem(element, role, place) {
  const isButton = role === "button" && !isFileInput(element);
  const name = isButton && isInput(element) ? inputButtonName(element) : fieldName(element);
  return { role, element, place, name, drawn: isButton ? name : undefined };
}

function looksClickable(element, tag, look, scope) {
  if (tag === "body" || tag === "html" || (tag === "label" && element.control)) return false;
  const reacts =
    listeners.click.has(element) ||
    element.hasAttribute("onclick") ||
    element.getAttribute("draggable") === "true" ||
    ((tag === "li" || tag === "tr") && isServedByList(element)) ||
    (!scope.inPointer && look.style.cursor === "pointer");
  return reacts && look.shown;
}

/** Whether a list listens for clicks on behalf of this entry, which has no control to take them. */
function isServedByList(entry) {
  const holders = [parentOf(entry), parentOf(parentOf(entry))];
  if (!holders.some((holder) => listeners.click.has(holder)) || entry.querySelector(FOCUSABLE)) return false;
  return entry.offsetHeight >= MIN_ENTRY_PIXELS || Boolean(entry.textContent.trim()); // Or it is a separator.
}

const hasHand = (element) => lookOf(element).style.cursor === "pointer";

function visit(element, flow, scope) {
  const look = lookOf(element);
  if (look.gone) return;
  const tag = tagOf(element);
  if (tag === "area") return;
  if (tag === "br") return flow.breakLine();
  const place = scope.withPlaces ? placeOf(look.box, look.around.view) : ON_SCREEN;
  if (
    scope.onScreenOnly &&
    place !== ON_SCREEN &&
    look.shown &&
    (tag === "tr" || tag === "li" || tag === "p")
  ) {
    return flow.add({ role: "skipped", element, place });
  }
  const role = roleOf(element, tag);
  if (isNativeField(element)) return standsForItself(element) && flow.add(fieldItem(element, role, place));
  if (role === "iframe")
    return look.shown && flow.add({ role, element, place, name: unseen(element.title || element.name) });
  if (FIELD_ROLES.has(role) && !element.querySelector(FOCUSABLE.replace(", a[href]", ""))) {
    return look.shown && flow.add(fieldItem(element, role, place));
  }
  if (tag === "img" && element.useMap && look.shown)
    for (const area of areasOf(element)) flow.add(areaItem(area, place));
  if (tag === "label" && element.control) return visitLabel(element, place, flow, scope);

  const clickable = !CONTROL_ROLES.has(role) && looksClickable(element, tag, look, scope);
  if (!role && !clickable && isNamedIcon(element, look))
    return flow.add({ role: "img", element, place, name: iconName(element) });
  if (!role && !clickable) return visitPlain(element, tag, look, flow, scope);
  const inner = new Flow();
  const isTarget = clickable || CONTROL_ROLES.has(role);
  // A control's name is all of its text, also the part that is off screen.
  const inPointer = scope.inPointer || (isTarget && hasHand(element));
  visitChildren(
    element,
    tag,
    inner,
    isTarget ? { ...scope, inPointer, onScreenOnly: scope.onScreenOnly && place === ON_SCREEN } : scope,
  );
  for (const item of itemsFor(element, role, clickable, place, inner.breakLine())) flow.add(item);
}

const iconName = (element) => authoredName(element) || unseen(element.getAttribute("title"));

/** A picture that a style draws, such as a paper clip in a list of messages, with a name that says what it means. */
function isNamedIcon(element, look) {
  if (firstChildOf(element) || !iconName(element)) return false;
  const drawsGlyph = () => !/^(none|normal)$/.test(getComputedStyle(element, "::before").content);
  return !shadowOf(element) && look.shown && (look.style.backgroundImage !== "none" || drawsGlyph());
}

function visitPlain(element, tag, { display }, flow, scope) {
  const isInline = display === "contents" || display.startsWith("inline");
  const separate = !isInline
    ? () => flow.breakLine()
    : display.startsWith("inline-")
      ? () => flow.addSpace()
      : null;
  separate?.();
  visitChildren(element, tag, flow, scope);
  separate?.();
}

function visitLabel(label, place, flow, scope) {
  const field = label.control;
  const shownAs = isNativeField(field) && standIn(field);
  if (shownAs === label) flow.add(fieldItem(field, roleOf(field), place));
  const inLabel = Boolean(shownAs) && fieldName(field).includes(bare(drawnText(label)));
  visitPlain(label, "label", lookOf(label), flow, { ...scope, inLabel, inPointer: true });
}

/** What an element with a role, or one that reacts to clicks, adds to the tree, given the items inside it. */
function itemsFor(element, role, clickable, place, items) {
  if (role === "menuitem" && !element.hasChildNodes() && !authoredName(element)) return []; // A spacer.
  if (CONTROL_ROLES.has(role))
    return items.length || isShown(element) ? [controlItem(element, role, place, items)] : [];
  // A listener on something that holds controls or much text serves what is inside, unless the cursor says otherwise.
  const isTarget =
    clickable &&
    (hasHand(element) ||
      (!holds(items, isControl) &&
        (role === "listitem" || !holds(items, (item) => item.items)) &&
        items.length <= 4 &&
        flatText(items).length <= MAX_NAME));
  if (role === "row" || CELL_ROLES.has(role)) {
    const inside =
      isTarget && role !== "row" && items.length ? itemsFor(element, "", true, place, items) : items;
    return items.length || isShown(element)
      ? [{ role, element, place, items: inside, clickable: role === "row" && clickable }]
      : [];
  }
  const onlyWraps = items.length === 1 && isControl(items[0]);
  if (isTarget && !onlyWraps && !GROUP_ROLES.has(role))
    return [controlItem(element, "clickable", place, items)];
  if (role === "img" || role === "progressbar") {
    const name =
      authoredName(element) || unseen(element.getAttribute("alt") ?? element.getAttribute("title"));
    const isWorthALine = name || role === "progressbar" || tagOf(element) === "canvas";
    return isWorthALine && isShown(element) ? [{ role, element, place, name }] : items;
  }
  if (!role || !items.length) return items;
  return [{ role, element, place, items, name: GROUP_ROLES.has(role) ? groupName(element) : "" }];
}

function controlItem(element, role, place, items) {
  // Text that only repeats its parent's click, such as a span in a button, is no control of its own.
  const isOwnControl = (item) =>
    (isControl(item) && (item.role !== "clickable" || role === "clickable" || !item.drawn)) ||
    item.role === "iframe";
  const drawn = flatText(items);
  const isIconInButton =
    items.length <= 2 &&
    (role === "button" || role === "link") &&
    !holds(items, (item) => isControl(item) && item.role !== "clickable");
  if (drawn.length > MAX_NAME || (holds(items, isOwnControl) && !isIconInButton)) {
    const name = authoredName(element) || (items[0].text?.length <= MAX_NAME ? items[0].text : "");
    return { role, element, place, name, items };
  }
  const name =
    controlName(element, drawn) || captionOver(element) || (TOGGLE_ROLES.has(role) ? fieldName(element) : "");
  return { role, element, place, name, drawn };
}

function collect(visitInto, onScreenOnly) {
  const flow = new Flow();
  visitInto(flow, { onScreenOnly, withPlaces: onScreenOnly, nesting: 0, inLabel: false, inPointer: false });
  return flow.breakLine();
}

function itemsOf(node, onScreenOnly = false) {
  const parent = parentOf(node);
  if (parent && (lookOf(parent).gone || isNativeField(parent))) return [];
  if (node instanceof Text)
    return collect((flow, scope) => visitText(node, parent, flow, scope), onScreenOnly);
  const inPointer = Boolean(parent) && hasHand(parent);
  return collect((flow, scope) => visit(node, flow, { ...scope, inPointer }), onScreenOnly);
}

const itemsInside = (element) =>
  collect((flow, scope) => visitChildren(element, tagOf(element), flow, scope), false);

const modalDialog = () => [...document.querySelectorAll("dialog:modal")].pop();

/** The whole page, or the modal dialog that has put the rest of it out of reach. */
function pageItems(onScreenOnly = false) {
  const root = modalDialog() ?? document.documentElement;
  return root ? itemsOf(root, onScreenOnly) : [];
}

/** The item that stands for one element, even if the tree would show only its text. */
function itemOf(element) {
  if (isNativeField(element)) return fieldItem(element, roleOf(element), ON_SCREEN);
  if (isArea(element)) return areaItem(element, ON_SCREEN);
  const items = itemsOf(element);
  if (items.length === 1 && items[0].element === element && !isText(items[0])) return items[0];
  return {
    role: roleOf(element) || "text",
    element,
    place: ON_SCREEN,
    name: shorten(flatText(items), MAX_NAME),
  };
}

function* everyItem(items) {
  for (const item of items) {
    yield item;
    if (item.items) yield* everyItem(item.items);
  }
}
