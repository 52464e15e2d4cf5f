// Where to put the pointer so that it lands on the element that was meant, and on no other.

const SPOTS = [
  [0.5, 0.5],
  [0.2, 0.5],
  [0.8, 0.5],
  [0.5, 0.15],
  [0.5, 0.85],
  [0.05, 0.1],
  [0.95, 0.9],
];

const nextFrame = () => new Promise((resolve) => (requestAnimationFrame(resolve), setTimeout(resolve, 100)));
const controlAround = (node) =>
  closest(node, (element) => CONTROL_ROLES.has(roleOf(element)) || isSelect(element));

/** Whether a click on `hit` reaches `element`: it is inside it or its label, and is not another control. */
function reaches(hit, element) {
  if (!hit) return false;
  const surface = [element, ...labelsOf(element)].find((own) => isWithin(hit, own));
  if (!surface) return false;
  const control = controlAround(hit);
  return !control || control === element || !isWithin(control, surface) || roleOf(control) === "clickable";
}

function spotOn(element, surface) {
  const { view } = lookOf(surface).around;
  const boxes = lookOf(surface).display === "contents" ? [...surface.children] : [surface];
  for (const box of boxes.flatMap((part) => [...part.getClientRects()])) {
    const { left, top, right, bottom } = intersection(box, view);
    if (right <= left || bottom <= top) continue;
    const points = SPOTS.map(([across, down]) => [
      left + (right - left) * across,
      top + (bottom - top) * down,
    ]);
    if (isArea(element)) {
      const [across, down] = middleOf(element, surface);
      points.unshift([box.left + box.width * across, box.top + box.height * down]);
    }
    for (const [x, y] of points) if (reaches(elementAt(x, y), element)) return { x, y };
  }
  return null;
}

function reveal(element, block = "center", shift = 0) {
  element.scrollIntoView({ block, inline: "nearest", behavior: "instant" });
  if (shift) scrollBy({ top: shift * innerHeight, behavior: "instant" });
  forgetMeasurements();
}

function coveredError(title, cover) {
  if (!cover) return new Refusal(`${title} cannot be scrolled into view. Open whatever holds it first.`);
  const isLayer = (element) =>
    GROUP_ROLES.has(roleOf(element)) || /fixed|absolute|sticky/.test(lookOf(element).style?.position);
  const layer = closest(cover, isLayer) ?? cover;
  const shown = shorten(
    new Outline()
      .addAll([layer, ...shownDialogs()].map((own) => itemsOf(own)).find((items) => items.length) ?? [], 0)
      .lines.slice(0, 6)
      .map((line) => line.trim())
      .join("; "),
    600,
  );
  return new Refusal(
    `${title} is covered by ${shown.replace(/[\x01\x03]\d*…$/, "…") || "an overlay"}. Close that or wait for it to go, then try again.`,
  );
}

/** The surfaces through which an element can be used. Raises if a person could not use it. */
function surfacesOf(element, mustBeEnabled) {
  const title = titleOf(itemOf(element));
  if (mustBeEnabled && isDisabled(element))
    throw new Refusal(`${title} is disabled. Something else on the page has to be done first.`);
  const isDrawn = (own) =>
    own === element && isNativeField(own) ? standsForItself(own) : isShown(own) || itemsOf(own).length;
  const pictures =
    isArea(element) && selectAll("img[usemap]").filter((picture) => areasOf(picture).includes(element));
  const surfaces = (pictures || [element, ...(canBeStyledAway(element) ? labelsOf(element) : [])]).filter(
    isDrawn,
  );
  if (!surfaces.length)
    throw new Refusal(`${title} is hidden now. Open whatever holds it, or read the page again.`);
  return surfaces;
}

/** Scroll to an element if need be, and choose a point of it that nothing covers. */
async function aim({ id, hover }) {
  const element = elementOf(id);
  const surfaces = surfacesOf(element, !hover);
  const search = () => surfaces.reduce((spot, surface) => spot ?? spotOn(element, surface), null);
  let spot = search();
  const scrolled = !spot;
  if (scrolled) {
    // Bars that stick to the window's edges may leave only a band of it free.
    const moves = [["center"], ["end"], ["start"], ["center", -0.25], ["center", 0.25]];
    for (const [block, shift = 0] of moves) {
      reveal(surfaces[0], block, shift);
      if (search()) break;
    }
    // The page answers scrolling in its next frame, and a virtual list then puts other records in its rows.
    await nextFrame().then(nextTask);
    refresh();
    elementOf(id);
    spot = search();
    if (!spot) reveal(surfaces[0]);
  }
  if (!spot) {
    const { left, top, right, bottom } = lookOf(surfaces[0]).box;
    const [x, y] = [(left + right) / 2, (top + bottom) / 2];
    const cover = elementAt(x, y);
    // A styled checkbox may be drawn over by a sibling, and a wrapper may be all controls.
    const isDecoration =
      cover &&
      (isWithin(cover, element) ||
        (isNativeToggle(element) && isWithin(cover, parentOf(element)) && !controlAround(cover)));
    if (!isDecoration) throw coveredError(titleOf(itemOf(element)), cover);
    return { ...beginAction(element, hover), x, y, scrolled };
  }
  const subject = beginAction(element, hover);
  watch.intended = hover ? null : element;
  return { ...subject, ...spot, scrolled };
}

function contentOrigin(frame) {
  const { box, style } = lookOf(frame);
  const scale = frame.offsetWidth ? (box.right - box.left) / frame.offsetWidth : 1;
  const inset = (border, padding) => (border + parseFloat(padding)) * scale;
  return {
    left: box.left + inset(frame.clientLeft, style.paddingLeft),
    top: box.top + inset(frame.clientTop, style.paddingTop),
    scale,
  };
}

/** Turn a point inside a frame into one of this document, and make sure that the frame is on top there. */
async function aimThroughFrame({ id, x, y, scrolled }) {
  const frame = nodeOf(id);
  if (!frame || !isShown(frame))
    throw new Refusal("The frame that holds this element is hidden now. Read the page again.");
  const project = () => {
    const { left, top, scale } = contentOrigin(frame);
    return { x: left + x * scale, y: top + y * scale };
  };
  const isOnTop = (point) => elementAt(point.x, point.y) === frame;
  if (!isOnTop(project())) {
    reveal(frame, "nearest");
    if (!isOnTop(project())) scrollBy({ top: project().y - innerHeight / 2, behavior: "instant" });
    scrolled = true;
  }
  // The browser routes the pointer to a frame by where it was last drawn.
  if (scrolled) await nextFrame().then(nextFrame);
  forgetMeasurements();
  const point = project();
  if (!isOnTop(point)) throw coveredError("The frame that holds this element", elementAt(point.x, point.y));
  beginAction(null, false);
  return { ...point, scrolled };
}

/** Begin an action at a point. If a frame is there, say where the point is inside it. */
function aimAtPoint({ x, y, hover }) {
  const hit = elementAt(x, y);
  if (isFrame(hit)) {
    const { left, top, scale } = contentOrigin(hit);
    return { ...beginAction(null, hover), frame: idOf(hit), x: (x - left) / scale, y: (y - top) / scale };
  }
  const control = controlAround(hit) ?? closest(hit, (element) => element.control)?.control;
  if (control && !hover && isDisabled(control)) surfacesOf(control, true);
  return beginAction(control ?? (hit?.childElementCount < 5 ? hit : null), hover);
}

function scrollToElement({ id }) {
  const element = elementOf(id);
  const [surface] = surfacesOf(element, false);
  beginAction(null, false);
  reveal(surface, lookOf(surface).box.bottom - lookOf(surface).box.top > innerHeight ? "start" : "center");
}

// The page may move or cover the target between aiming and pressing, say when the pointer arrives. Then the
// press is swallowed whole, and reported.
function guardPress(event) {
  if (!watch.intended || !event.isTrusted) return;
  if (event.type === "pointerdown" && watch.landed === undefined) {
    forgetMeasurements();
    watch.landed = reaches(elementAt(event.clientX, event.clientY), watch.intended);
  }
  // A page that changes nothing on the press, yet has moved the target by the release, loses the click too.
  if (event.type === "click" && event.detail === 1 && watch.landed && !watch.mutations && !watch.isReleased) {
    watch.isReleased = true;
    watch.landed =
      !watch.intended.isConnected || reaches(elementAt(event.clientX, event.clientY), watch.intended);
  }
  if (watch.landed === false) swallow(event);
}

// A tab that the browser opens for a middle or Ctrl click starts before DevTools can hold it, and often crashes
// when the scripts arrive. One that a script opens is held.
function openInNewTab(event) {
  const asksForTab = event.button === 1 || (event.button === 0 && (event.ctrlKey || event.shiftKey));
  if (!watch.isOpen || !event.isTrusted || event.defaultPrevented || !asksForTab) return;
  const link = closest(
    elementAt(event.clientX, event.clientY),
    (element) => element instanceof HTMLAnchorElement,
  );
  if (!link?.protocol.startsWith("http") || link.hasAttribute("download")) return;
  event.preventDefault();
  open(link.href, "_blank", link.relList.contains("noreferrer") ? "noreferrer" : "noopener");
}
