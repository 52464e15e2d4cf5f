// A run's page: the live browser with a person's input to it, and stepping through a finished run.

import { refresh } from "./console.js";

const MOVE_INTERVAL = 30;
const PIECES = /.{1,10000}/gsu; // MAX_PASTE of browser/by_hand.py.
const BUTTONS = ["left", "middle", "right"];
const NO_KEYS = new Set(["Shift", "Control", "Alt", "AltGraph", "Meta", "CapsLock", "Dead", "Process", "Unidentified"]);

class LiveView {
  constructor(screen) {
    this.screen = screen;
    [this.canvas, this.keys, this.list, this.notices] = screen.children;
    this.go = document.getElementById("go");
    this.state = {};
    this.listAt = { x: 40, y: 40 };
    this.listenToPointer();
    this.listenToKeys();
    this.listenToList();
    this.listenToBar();
  }

  connect() {
    if (this.socket?.readyState <= WebSocket.OPEN) return;
    this.socket = new WebSocket(location.origin.replace("http", "ws") + this.screen.dataset.stream);
    this.socket.onopen = () => this.socket.send("next");
    this.socket.onmessage = ({ data }) => (data instanceof Blob ? this.draw(data) : this.hear(JSON.parse(data)));
    this.socket.onclose = () => setTimeout(refresh, 250);
  }

  async draw(frame) {
    const picture = await createImageBitmap(frame).catch(() => null);
    if (picture) this.canvas.getContext("2d").drawImage(picture, 0, 0, this.canvas.width, this.canvas.height);
    picture?.close();
    requestAnimationFrame(() => this.socket.send("next")); // A hidden tab asks for no more.
  }

  hear(message) {
    if (message.options) return this.openList(message.options);
    const [before, { address, tabs, tab, mine, notices, version }] = [this.state, message];
    const [back, field, switcher] = this.go.elements;
    this.state = message;
    if (address !== before.address) field.value = address;
    field.readOnly = back.disabled = switcher.disabled = this.keys.disabled = !mine;
    switcher.hidden = tabs.length < 2;
    switcher.replaceChildren(...tabs.map((id) => new Option(id.replace("tab_", "Tab "), id, false, id === tab)));
    this.notices.textContent = notices.join("\n");
    if (!mine) this.list.hidden = true;
    if (mine && !before.mine) this.keys.focus({ preventScroll: true });
    if (String(version) !== String(before.version)) refresh();
  }

  send(input) {
    if (this.state.mine && this.socket.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(input));
  }

  pointOf({ offsetX, offsetY }) {
    const scale = this.canvas.width / this.canvas.clientWidth;
    return { x: offsetX * scale, y: offsetY * scale };
  }

  listenToPointer() {
    const on = (type, handle) =>
      this.canvas.addEventListener(type, (event) => this.state.mine && (event.preventDefault(), handle(event)));
    const press = (type, event) =>
      this.send({ type, ...this.pointOf(event), button: BUTTONS[event.button], clicks: Math.min(event.detail || 1, 3) });
    on("mousedown", (event) => {
      this.listAt = { x: event.offsetX, y: event.offsetY };
      this.keys.focus({ preventScroll: true });
      press("down", event);
    });
    on("mouseup", (event) => press("up", event));
    on("contextmenu", () => {});
    on("wheel", ({ deltaX, deltaY }) => this.send({ type: "wheel", x: deltaX, y: deltaY }));
    let movedAt = 0;
    on("pointermove", (event) => {
      if (event.timeStamp - movedAt < MOVE_INTERVAL && event.pointerType !== "touch") return;
      movedAt = event.timeStamp;
      const { x, y } = this.pointOf({ offsetX: -event.movementX, offsetY: -event.movementY });
      this.send(event.pointerType === "touch" ? { type: "wheel", x, y } : { type: "move", ...this.pointOf(event) });
    });
  }

  // Text arrives through the hidden field, which makes pasting, accents and a phone's keyboard work alike.
  listenToKeys() {
    const flush = (event) => {
      if (event.isComposing || !this.keys.value) return;
      for (const text of this.keys.value.match(PIECES)) this.send({ type: "text", text });
      this.keys.value = "";
    };
    this.keys.addEventListener("input", flush);
    this.keys.addEventListener("compositionend", flush);
    this.keys.addEventListener("keydown", (event) => {
      const isCommand = (event.ctrlKey || event.metaKey) && !event.altKey;
      const isText = [...event.key].length === 1 && (!isCommand || event.key.toLowerCase() === "v");
      if (isText || event.isComposing || NO_KEYS.has(event.key)) return;
      event.preventDefault();
      const modifiers = [isCommand && "Control", event.altKey && "Alt", event.shiftKey && "Shift"];
      this.send({ type: "key", key: [...modifiers.filter(Boolean), event.key].join("+") });
      if (event.key === "Escape") document.querySelector(".holder button").focus();
    });
  }

  openList(options) {
    const { list, canvas, listAt } = this;
    list.replaceChildren(
      ...options.map(({ label, selected, disabled }) => Object.assign(new Option(label, "", false, selected), { disabled })),
    );
    list.size = Math.max(2, Math.min(options.length, 8));
    list.hidden = false;
    list.style.left = `${Math.max(0, Math.min(listAt.x, canvas.clientWidth - list.offsetWidth))}px`;
    list.style.top = `${Math.max(0, Math.min(listAt.y, canvas.clientHeight - list.offsetHeight))}px`;
    list.focus({ preventScroll: true });
  }

  listenToList() {
    const close = (isChosen) => {
      if (isChosen) this.send({ type: "choose", index: this.list.selectedIndex });
      this.keys.focus({ preventScroll: true });
    };
    this.list.addEventListener("click", () => close(true));
    this.list.addEventListener("blur", () => (this.list.hidden = true));
    this.list.addEventListener("keydown", (event) => {
      if (!["Enter", "Escape"].includes(event.key)) return;
      event.preventDefault();
      close(event.key === "Enter");
    });
  }

  listenToBar() {
    const [back, field, switcher] = this.go.elements;
    back.addEventListener("click", () => this.send({ type: "go", to: "back" }));
    switcher.addEventListener("change", () => this.send({ type: "go", to: switcher.value }));
    this.go.addEventListener("submit", (event) => {
      event.preventDefault();
      this.send({ type: "go", to: field.value });
      this.keys.focus({ preventScroll: true });
    });
  }
}

let view;

function attach() {
  const screen = document.querySelector("[data-stream]");
  if (screen !== view?.screen) {
    view?.socket.close();
    view = screen && new LiveView(screen);
  }
  view?.connect();
}

const steps = document.getElementById("steps");

function showStep(step) {
  if (!step) return;
  steps.querySelector("[aria-current]")?.removeAttribute("aria-current");
  step.ariaCurrent = "step";
  steps.scrollTop = step.offsetTop - steps.clientHeight / 2;
  document.getElementById("picture").src = step.dataset.picture;
  document.getElementById("caption").textContent = `${step.children[0].textContent}: ${step.children[1].textContent}`;
}

function stepBy(distance) {
  const all = [...steps.querySelectorAll("[data-picture]")];
  const index = all.findIndex((step) => step.ariaCurrent);
  showStep(index < 0 ? all.at(distance > 0 ? 0 : -1) : all[index + distance]);
}

document.addEventListener("click", ({ target }) => {
  if (target.dataset.step) stepBy(Number(target.dataset.step));
  else showStep(target.closest("[data-picture]"));
});
steps.addEventListener("keydown", (event) => {
  const distance = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!distance || !steps.querySelector("[data-picture]")) return;
  event.preventDefault();
  stepBy(distance);
});
document.addEventListener("refreshed", attach);
steps.scrollTop = steps.scrollHeight;
attach();
