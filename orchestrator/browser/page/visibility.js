// What a person can see. An area has a `reach`, which scrolling can bring into view, and a `view`, which is
// on screen now. Whatever lies outside its area's reach is hidden.

const MIN_OPACITY = 0.05;
const MIN_FONT_PIXELS = 4;
const MAX_BLUR_PIXELS = 8;
const MIN_COLOUR_DISTANCE = 16;
const NOWHERE = { left: 0, top: 0, right: 0, bottom: 0 };
const NO_AREA = { reach: NOWHERE, view: NOWHERE };
const GONE = { gone: true, shown: false, legible: false };

const overlaps = (a, b) =>
  Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
  Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
const encloses = (outer, box) =>
  box.left >= outer.left && box.right <= outer.right && box.top >= outer.top && box.bottom <= outer.bottom;
const intersection = (a, b) => ({
  left: Math.max(a.left, b.left),
  top: Math.max(a.top, b.top),
  right: Math.min(a.right, b.right),
  bottom: Math.min(a.bottom, b.bottom),
});

function rectangle({ left, top, right, bottom }) {
  return { left, top, right, bottom };
}

function scrollableExtent(element, box, style) {
  const width = Math.max(element.scrollWidth, box.right - box.left);
  const height = Math.max(element.scrollHeight, box.bottom - box.top);
  const left = (style.direction === "rtl" ? box.right - width : box.left) - element.scrollLeft;
  const top = (style.flexDirection === "column-reverse" ? box.bottom - height : box.top) - element.scrollTop;
  return { left, top, right: left + width, bottom: top + height };
}

const canvasOf = memoized((document) => {
  const view = { left: 0, top: 0, right: innerWidth, bottom: innerHeight };
  const { direction } = getComputedStyle(document.body ?? document.documentElement);
  const area = {
    view,
    reach: scrollableExtent(document.scrollingElement ?? document.documentElement, view, { direction }),
  };
  return { inner: area, anchor: area, fixed: { view, reach: view }, box: view, faded: false };
});

function areaInside(element, style, box, around) {
  const { overflowX, overflowY } = style;
  const bounds = { ...box };
  if (overflowX === "visible") Object.assign(bounds, { left: -Infinity, right: Infinity });
  if (overflowY === "visible") Object.assign(bounds, { top: -Infinity, bottom: Infinity });
  if (!overlaps(bounds, around.reach)) return NO_AREA;
  const scrolls = /auto|scroll/.test(overflowX + overflowY) || listeners.wheel.has(element);
  const reach = scrolls ? scrollableExtent(element, box, style) : intersection(bounds, around.reach);
  return { reach, view: intersection(bounds, around.view), scrolls };
}

const EMPTY_SHAPE = /^(inset\(([5-9]\d|100)%|circle\(0(px|%)?[ )]|polygon\(([^,]+)(, \4)*\))/;

function isFaded({ opacity, filter }) {
  if (opacity < MIN_OPACITY) return true;
  if (filter === "none") return false;
  const amount = (name) => parseFloat(filter.split(`${name}(`)[1]);
  return amount("opacity") < MIN_OPACITY || amount("blur") > MAX_BLUR_PIXELS;
}

function isClippedAway(style, position) {
  const { clipPath } = style;
  if (clipPath !== "none" && EMPTY_SHAPE.test(clipPath)) return true;
  if (position !== "absolute" && position !== "fixed") return false;
  const [top, right, bottom, left] = style.clip.match(/-?[\d.]+/g) ?? [];
  return right - left <= 1 || bottom - top <= 1;
}

/**
 * How an element is drawn: the area `around` it, and the area it gives to what is inside. Its box and its colours
 * cost more than all the rest, and many elements need neither, so they are measured on first use.
 */
class Look {
  gone = false;
  #box;
  #background;
  #legible;

  constructor(element, parent, style, display) {
    this.element = element;
    this.parent = parent;
    this.style = style;
    this.display = display;
    this.visible = style.visibility === "visible";
    this.faded = parent.faded;
    this.around = this.inner = parent.inner;
    this.anchor = parent.anchor;
    if (display === "contents") return;

    const { position } = style;
    if (position === "absolute") this.around = parent.anchor;
    // A fixed element inside a transformed one scrolls with it.
    else if (position === "fixed" && !element.offsetParent) this.around = canvasOf(document).fixed;
    if (isClippedAway(style, position)) this.around = NO_AREA;
    this.faded ||= isFaded(style);
    this.inner = display === "inline" || !parent.element ? this.around : this.#areaInside();
    if (position !== "static" || this.around === NO_AREA) this.anchor = this.inner;
  }

  #areaInside() {
    const { element, style, around } = this;
    const isFlat = /paint|strict|content/.test(style.contain) && this.box.bottom - this.box.top < 1;
    if (isFlat || style.contentVisibility === "hidden") return NO_AREA;
    const isOpen = style.overflowX === "visible" && style.overflowY === "visible";
    return isOpen || givesOverflowToWindow(element) ? around : areaInside(element, style, this.box, around);
  }

  get box() {
    if (this.display === "contents") return this.parent.box;
    return (this.#box ??= rectangle(this.element.getBoundingClientRect()));
  }

  get present() {
    if (this.display === "contents") return this.parent.present;
    return this.visible && overlaps(this.box, this.around.reach);
  }

  get shown() {
    return !this.faded && this.present;
  }

  /** The plain colour behind its text, or null where there is a picture. */
  get background() {
    if (this.#background === undefined) this.#background = backgroundOf(this);
    return this.#background;
  }

  get legible() {
    return (this.#legible ??= isLegible(this));
  }
}

const lookOf = memoized((element) => {
  const parentElement = parentOf(element);
  const parent = parentElement ? lookOf(parentElement) : canvasOf(document);
  if (parent.gone) return GONE;
  const style = getComputedStyle(element);
  const { display } = style; // Empty for an element that has left the page.
  return display === "none" || display === "" ? GONE : new Look(element, parent, style, display);
});

const givesOverflowToWindow = (element) =>
  element === document.body && getComputedStyle(document.documentElement).overflow === "visible";

const isShown = (element) => lookOf(element).shown;

const ON_SCREEN = 0;
const placeOf = (box, view) => (overlaps(box, view) ? ON_SCREEN : box.bottom <= view.top + 1 ? -1 : 1);

let palette;
/** [red, green, blue, alpha] of a computed colour, whatever its colour space. */
const channelsOf = memoized((colour) => {
  if (colour.startsWith("rgb")) return [...colour.match(/[\d.]+/g).map(Number), 1].slice(0, 4);
  palette ??= new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  palette.clearRect(0, 0, 1, 1);
  palette.fillStyle = colour;
  palette.fillRect(0, 0, 1, 1);
  const [red, green, blue, alpha] = palette.getImageData(0, 0, 1, 1).data;
  return [red, green, blue, alpha / 255];
});

const blend = ([red, green, blue, alpha], below) =>
  [red, green, blue].map((value, index) => value * alpha + below[index] * (1 - alpha));

const standsOut = (ink, background) =>
  [0, 1, 2].some((channel) => ink[3] * Math.abs(ink[channel] - background[channel]) >= MIN_COLOUR_DISTANCE);

const canvasColourOf = ({ colorScheme }) => (colorScheme === "dark" ? [18, 18, 18] : [255, 255, 255]);

function backgroundOf({ style, parent }) {
  if (style.backgroundImage !== "none") return null;
  const own = channelsOf(style.backgroundColor);
  if (own[3] === 1) return own;
  const below = parent.element ? parent.background : canvasColourOf(style);
  return below && own[3] ? blend(own, below) : below;
}

const firstChildrenOf = memoized((element) => childrenOf(element).slice(0, 20));

/** Whether something other than its ancestors, such as a banner's picture, may be drawn behind an element. */
function hasBackdrop(element) {
  const { box } = lookOf(element);
  for (let inner = element, outer; (outer = parentOf(inner)); inner = outer) {
    if (channelsOf(lookOf(inner).style.backgroundColor)[3] === 1) return false;
    const isBehind = (other) =>
      other !== inner &&
      other instanceof Element &&
      isShown(other) &&
      overlaps(lookOf(other).box, box) &&
      (other.matches("img, picture, video, canvas, svg") ||
        String(lookOf(other).background) !== String(lookOf(outer).background));
    if (firstChildrenOf(outer).some(isBehind)) return true;
  }
  return false;
}

function isLegible(look) {
  const { element, style, visible, faded } = look;
  if (
    !visible ||
    faded ||
    parseFloat(style.fontSize) < MIN_FONT_PIXELS ||
    parseFloat(style.textIndent) < -500
  )
    return false;
  if (element instanceof SVGElement) return style.fill !== "none" || style.stroke !== "none";
  const ink = channelsOf(style.webkitTextFillColor);
  const { background } = look;
  if (!background)
    return (
      ink[3] >= MIN_OPACITY ||
      Boolean(closest(element, (outer) => lookOf(outer).style.backgroundClip === "text"))
    );
  if (standsOut(ink, background)) return true;
  const shadows = style.textShadow.match(/rgba?\(.*?\)/g) ?? [];
  const hasOutline = shadows.some((shadow) => standsOut(channelsOf(shadow), background));
  return ink[3] >= MIN_OPACITY && (hasOutline || hasBackdrop(element));
}

const textRange = new Range();

/** Where a text node of `element` is: above, on or below the screen. Null if nobody could see it. */
function placeOfText(node, element) {
  const look = lookOf(element);
  if (!look.legible) return null;
  const { box, inner, around, shown } = look;
  const isClearCut =
    shown &&
    inner === around &&
    encloses(inner.reach, box) &&
    (encloses(inner.view, box) || !overlaps(inner.view, box));
  if (isClearCut) return placeOf(box, inner.view);
  textRange.selectNodeContents(node);
  const own = textRange.getBoundingClientRect();
  return overlaps(own, inner.reach) ? placeOf(own, inner.view) : null;
}
