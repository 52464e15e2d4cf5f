// The reader's view of the document: one tree through shadow roots, and what the tracker knows about it.

/** An error whose message is for the agent. */
class Refusal extends Error {}

const closedRoots = new WeakMap();
const listeners = { click: new WeakSet(), keys: new WeakSet(), wheel: new WeakSet() };

let trackerAnswer = null;
performance.addEventListener("cordon:answer", (event) => (trackerAnswer = event.detail));
performance.addEventListener("cordon:nodes", (event) => {
  for (const { identifier, target } of event.touches) {
    if (target instanceof ShadowRoot) closedRoots.set(target.host, target);
    else ({ 2: listeners.click, 3: listeners.keys, 4: listeners.wheel })[identifier]?.add(target);
  }
});

function askTracker(question, argument = null) {
  trackerAnswer = null;
  performance.dispatchEvent(new CustomEvent("cordon:ask", { detail: JSON.stringify([question, argument]) }));
  return trackerAnswer;
}

// A form's fields shadow its properties: with <input name="parentNode">, `form.parentNode` is that input.
function unshadowed(prototype, name) {
  const { get } = Object.getOwnPropertyDescriptor(prototype, name);
  return (node) => get.call(node);
}
const tagOf = unshadowed(Element.prototype, "localName");
const parentNodeOf = unshadowed(Node.prototype, "parentNode");
const firstChildOf = unshadowed(Node.prototype, "firstChild");
const nextSiblingOf = unshadowed(Node.prototype, "nextSibling");

const shadowOf = (element) => element.shadowRoot ?? closedRoots.get(element);

function parentOf(node) {
  const parent = node.assignedSlot ?? parentNodeOf(node);
  return parent instanceof ShadowRoot ? parent.host : parent instanceof Element ? parent : null;
}

/** The nodes that are drawn inside `element`. */
function childrenOf(element, tag = tagOf(element)) {
  if (tag === "slot" && element.assignedNodes?.().length) return element.assignedNodes();
  const children = [];
  for (let child = firstChildOf(shadowOf(element) ?? element); child; child = nextSiblingOf(child))
    children.push(child);
  return tag === "details" && !element.open
    ? children.filter((child) => child.localName === "summary")
    : children;
}

function closest(node, test) {
  while (node && !(node instanceof Element && test(node))) node = parentOf(node);
  return node;
}

const isWithin = (node, ancestor) => Boolean(closest(node, (element) => element === ancestor));

/** Every element that matches, in the document and in all shadow roots. */
function selectAll(selector, root = document) {
  const found = [...root.querySelectorAll(selector)];
  for (const element of root.querySelectorAll("*")) {
    const shadow = shadowOf(element);
    if (shadow) found.push(...selectAll(selector, shadow));
  }
  return found;
}

function descend(pick) {
  let element = pick(document);
  for (let inner; element && shadowOf(element) && (inner = pick(shadowOf(element))) && inner !== element; )
    element = inner;
  return element;
}

const focusedElement = () => descend((root) => root.activeElement);
const elementAt = (x, y) => descend((root) => root.elementFromPoint(x, y));
const isFrame = (element) => element instanceof HTMLIFrameElement || element instanceof HTMLFrameElement;

// Controls, direction overrides, zero-width characters, icon-font glyphs and Unicode's invisible tags.
const UNSEEN =
  /[\0-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ue000-\uf8ff\ufeff\u{e0000}-\u{e0fff}]/gu;

const MAY_BE_UNTIDY = /[^ -~]|^ | $| {2}/;

const tidy = (text) =>
  MAY_BE_UNTIDY.test(text) ? text.replace(UNSEEN, "").replace(/\s+/g, " ").trim() : text;
const shorten = (text, limit) => (text.length > limit ? `${text.slice(0, limit)}…` : text);
const quote = (text) => JSON.stringify(text.replace(UNSEEN, "").replace(/[\u2028\u2029]/g, "\n"));
/** A label without the colon or asterisk that forms hang on it. */
const bare = (text) =>
  tidy(text)
    .normalize()
    .replace(/^\* ?|[\s:：*]+$/g, "");

// Whatever is measured holds only until the page runs again, so each call from the host starts afresh.
const memos = [];

function memoized(compute) {
  const memo = new Map();
  memos.push(memo);
  return (key) => {
    let value = memo.get(key);
    if (value === undefined) memo.set(key, (value = compute(key)));
    return value;
  };
}

function forgetMeasurements() {
  for (const memo of memos) memo.clear();
}

function refresh() {
  forgetMeasurements();
  askTracker("nodes");
}
