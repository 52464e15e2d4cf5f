// Controls inside pictures: the areas of an image map, and the shapes of a drawing.

const isArea = (element) => element instanceof HTMLAreaElement;
const areasOf = (picture) => [
  ...document.querySelectorAll(`map[name="${CSS.escape(picture.useMap.slice(1))}"] area[href]`),
];
const areaItem = (element, place) => ({
  role: "link",
  element,
  place,
  name: unseen(element.alt || element.title),
});

/** The middle of an image map's area, as shares of its picture. */
function middleOf(area, picture) {
  const numbers = area.coords.split(/[ ,]+/).map(Number);
  const corners = /^circ/i.test(area.shape) ? numbers.slice(0, 2) : numbers;
  const mean = (axis) =>
    corners.reduce((sum, n, index) => sum + (index % 2 === axis ? n : 0), 0) / (corners.length / 2);
  return [mean(0) / picture.width, mean(1) / picture.height];
}

/** A shape in a drawing holds no text: its label is the text that is drawn over it. */
function captionOver(shape) {
  const text = shape instanceof SVGGeometryElement && shape.nextElementSibling;
  const isOver =
    text instanceof SVGTextElement && isShown(text) && overlaps(lookOf(shape).box, lookOf(text).box);
  return isOver ? tidy(drawnText(text)) : "";
}
