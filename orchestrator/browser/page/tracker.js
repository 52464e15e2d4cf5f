// Runs in the page's own world, before its scripts, and notes what only that world can see: closed shadow
// roots, who listens for what, and which timers and requests follow from an action. The reader asks through
// events on `performance`, which both worlds share. A page that tampers with this misleads only about itself.
(() => {
  const { apply } = Reflect;
  const channel = performance;
  const { addEventListener: listen, dispatchEvent: dispatch } = EventTarget.prototype;
  const { setTimeout: later, clearTimeout: cancel, CustomEvent, Touch, TouchEvent } = window;

  function wrap(owner, name, around) {
    owner[name] = new Proxy(owner[name], {
      apply: (original, self, args) => around(() => apply(original, self, args), args, self),
    });
  }

  function afterSetting(owner, name, note) {
    const property = Object.getOwnPropertyDescriptor(owner, name);
    wrap(property, "set", (proceed, [value], self) => (proceed(), note(self, value)));
    Object.defineProperty(owner, name, property);
  }

  // --- Nodes that the reader could not tell apart by itself.

  const [ROOT, CLICK, KEYS, WHEEL] = [1, 2, 3, 4]; // As in dom.js.
  const KIND_OF_EVENT = new Map(
    Object.entries({
      click: CLICK,
      dblclick: CLICK,
      mousedown: CLICK,
      mouseup: CLICK,
      pointerdown: CLICK,
      keydown: KEYS,
      keypress: KEYS,
      beforeinput: KEYS,
      wheel: WHEEL,
    }),
  );
  const MAX_UNREPORTED = 100_000;
  let unreported = [];

  function noteNode(kind, node) {
    if (kind && unreported.length < MAX_UNREPORTED) unreported.push([kind, new WeakRef(node)]);
  }

  wrap(Element.prototype, "attachShadow", (proceed) => {
    const root = proceed();
    if (root.mode === "closed") noteNode(ROOT, root);
    return root;
  });
  wrap(EventTarget.prototype, "addEventListener", (proceed, [type], self) => {
    if (self instanceof Element) noteNode(KIND_OF_EVENT.get(type), self);
    return proceed();
  });
  for (const type of ["click", "dblclick", "mousedown", "keydown", "keypress"]) {
    afterSetting(
      HTMLElement.prototype,
      `on${type}`,
      (self, handler) => handler && noteNode(KIND_OF_EVENT.get(type), self),
    );
  }

  function handOverNodes() {
    const notes = unreported
      .map(([kind, node]) => [kind, node.deref()])
      .filter(([, node]) => node?.ownerDocument === document);
    unreported = [];
    // A touch passes any node between worlds as it is, even one inside a closed root.
    const touches = notes.map(([identifier, target]) => new Touch({ identifier, target }));
    if (touches.length) apply(dispatch, channel, [new TouchEvent("cordon:nodes", { touches })]);
  }

  // --- Causes. Each callback runs under the cause that scheduled it. A cause belongs to an action, and has a
  // budget of timer milliseconds that are still worth waiting for, and the trail of steps that led to it.

  const ACTION_BUDGET = 650; // Covers the usual debounce.
  const LOAD_BUDGET = 60;
  const FRAME = 17;
  const MAX_TRAIL = 12;
  const MAX_REMEMBERED_REQUESTS = 200;
  const LOADING = {};

  let action = LOADING;
  let armed = false;
  let hovering = false;
  let current = { action, budget: LOAD_BUDGET, trail: [] };
  let printed = false;
  let failed = "";
  const pending = new Map(); // What the action still waits for, and its description if it is a request.
  const requestedBy = new Map();
  const endless = new Set();

  const origin = (budget) => ({ action, budget, trail: [] });

  // A cause stays current after its callback, so that promise continuations inherit it. One that is not the
  // action's ends with its task, or the page's timers would be blamed for what the action does next.
  const nextTask = new MessageChannel();
  nextTask.port1.onmessage = () => {
    if (armed && current.action !== action) current = origin(0);
  };

  function enter(cause) {
    current = cause;
    if (armed && cause.action !== action) nextTask.port2.postMessage(0);
  }

  /** The cause of a next step. A step that repeats an earlier one is polling, and nobody waits for it. */
  function follow(step, milliseconds) {
    const { action, budget, trail } = current;
    if (budget < milliseconds || trail.length >= MAX_TRAIL || trail.includes(step))
      return { action, budget: -1, trail };
    return { action, budget: budget - milliseconds, trail: step ? [...trail, step] : trail };
  }

  function expect(key, cause, description = "") {
    if (cause.action === action && cause.budget >= 0) pending.set(key, description);
  }

  function done(key) {
    debounces.delete(key);
    if (!pending.delete(key)) return;
    if (pending.size) hurry();
    else apply(dispatch, channel, [new CustomEvent("cordon:idle")]);
  }

  // A timer that a typed character starts waits for the next one. None will come, so it need not run its course.
  const debounces = new Map();
  let hasTypingEnded = false;

  function hurry() {
    const isAllThatIsLeft = () => hasTypingEnded && debounces.size > 0 && debounces.size === pending.size;
    if (!isAllThatIsLeft()) return;
    later(() => isAllThatIsLeft() && [...debounces.values()].sort((a, b) => a.due - b.due)[0].runNow());
  }

  function trackTimers(start, stop, prefix, causeOf, repeats) {
    wrap(window, start, (proceed, args) => {
      const [callback, delay] = args;
      if (typeof callback !== "function") return proceed();
      const milliseconds = Math.max(Number(delay) || 0, 0);
      let cause = causeOf(milliseconds);
      args[0] = function (...given) {
        enter(cause);
        if (repeats) cause = causeOf(milliseconds);
        try {
          return apply(callback, this, given);
        } finally {
          if (!repeats || cause.budget < 0) done(prefix + id);
        }
      };
      const id = proceed();
      expect(prefix + id, cause);
      if (start === "setTimeout" && current.isTyping && milliseconds > FRAME && pending.has(prefix + id)) {
        debounces.set(prefix + id, {
          due: channel.now() + milliseconds,
          runNow() {
            cancel(id);
            cause = origin(ACTION_BUDGET); // A debounce that watches the clock starts again, and is waited for.
            apply(args[0], window, args.slice(2));
          },
        });
      }
      return id;
    });
    wrap(window, stop, (proceed, [id]) => (done(prefix + id), proceed()));
  }

  // Steps as short as a frame are an animation or a yield, which may repeat while the budget lasts.
  const timeoutCause = (delay) =>
    delay > FRAME ? follow(`timer ${delay}`, delay) : follow("", Math.max(delay, 4));
  const intervalCause = (delay) => follow("", delay > FRAME ? Infinity : FRAME);
  trackTimers("setTimeout", "clearTimeout", "timer", timeoutCause, false);
  trackTimers("setInterval", "clearInterval", "timer", intervalCause, true);
  trackTimers("requestAnimationFrame", "cancelAnimationFrame", "frame", () => follow("", FRAME), false);

  function noteRequest(address) {
    const url = URL.parse(address, document.baseURI)?.href.split("#")[0] ?? "";
    requestedBy.delete(url);
    requestedBy.set(url, current.action);
    if (requestedBy.size > MAX_REMEMBERED_REQUESTS) requestedBy.delete(requestedBy.keys().next().value);
    return url;
  }

  /** Wait for something that will call the returned function when it is over. */
  function begin(step, description) {
    const key = {};
    const cause = follow(step, endless.has(description) ? Infinity : 0);
    expect(key, cause, description);
    return () => (enter(cause), done(key));
  }

  function beginRequest(address, method = "GET") {
    const url = noteRequest(address);
    const [path] = url.split("?");
    const isAwaited = current.action === action && current.budget >= 0;
    // Polls differ only in a counter or a time stamp. What may be a write is never taken for one: the gate
    // refuses a write that comes after its action has ended.
    const end = begin(/^get$/i.test(method) ? url.replace(/\d+/g, "") : {}, path);
    return (status) => {
      // The gate answers 403 itself, and says why.
      if (isAwaited && status >= 400 && status !== 403) failed = `${path} answered ${status}`;
      end();
    };
  }

  wrap(window, "fetch", (proceed, [resource, options]) => {
    const { url, method } = resource instanceof Request ? resource : { url: String(resource) };
    const end = beginRequest(url, options?.method ?? method);
    return proceed().then(
      (response) => (end(response.status), response),
      (error) => (end(), Promise.reject(error)),
    );
  });
  for (const reader of ["arrayBuffer", "blob", "bytes", "formData", "json", "text"]) {
    wrap(Response.prototype, reader, (proceed, _, response) =>
      proceed().finally(begin("", response.url.split("?")[0])),
    );
  }

  const openedAs = new WeakMap();
  const endOf = new WeakMap();
  function onReadyState() {
    if (this.readyState === XMLHttpRequest.DONE) endOf.get(this)?.(this.status);
  }
  wrap(XMLHttpRequest.prototype, "open", (proceed, [method, address], request) => {
    endOf.get(request)?.();
    endOf.delete(request);
    openedAs.set(request, [String(address), String(method)]);
    apply(listen, request, ["readystatechange", onReadyState, true]);
    return proceed();
  });
  wrap(XMLHttpRequest.prototype, "send", (proceed, _, request) => {
    if (request.readyState === XMLHttpRequest.OPENED)
      endOf.set(request, beginRequest(...openedAs.get(request)));
    return proceed();
  });
  wrap(Navigator.prototype, "sendBeacon", (proceed, [address]) => (noteRequest(String(address)), proceed()));

  afterSetting(HTMLScriptElement.prototype, "src", (script) => {
    const end = begin("", script.src.split("?")[0]);
    for (const type of ["load", "error"]) apply(listen, script, [type, end, true]);
    later(() => (script.isConnected && !script.noModule) || end());
  });
  // The browser announces a move through history only some milliseconds after the page asks for it.
  for (const move of ["back", "forward", "go"]) {
    wrap(History.prototype, move, (proceed) => (later(begin("", ""), 100), proceed()));
  }
  wrap(window, "print", () => void (printed = true));

  function onInput(event) {
    if (!armed || !event.isTrusted) return;
    // The pointer crosses things on its way to a click, and their tooltips are not worth a wait.
    const passing = /over|move|out/.test(event.type) && event.type !== "focusout" && !hovering;
    current = { ...origin(passing ? 0 : ACTION_BUDGET), isTyping: isTyping(event) };
  }
  const isTyping = ({ key, inputType, target }) =>
    /^(.|Backspace|Delete)$/u.test(key ?? "")
      ? target.matches?.(":read-write")
      : /^(insertText|delete)/.test(inputType);
  const INPUT_EVENTS =
    `pointerover pointerout pointermove pointerdown pointerup click keydown keyup beforeinput input
    change focusin focusout wheel scroll drop hashchange popstate`.split(/\s+/);

  const answers = {
    nodes: handOverNodes,
    begin(isHover) {
      [action, armed, hovering, printed, failed, hasTypingEnded] = [{}, true, isHover, false, "", false];
      pending.clear();
      debounces.clear();
      current = origin(ACTION_BUDGET);
      // Added anew each time, since `document.open()` drops a window's listeners.
      for (const type of INPUT_EVENTS)
        apply(listen, window, [type, onInput, { capture: true, passive: true }]);
    },
    resume: () => void (current = origin(ACTION_BUDGET)),
    isBusy() {
      hasTypingEnded = true;
      hurry();
      return pending.size > 0;
    },
    giveUp() {
      const requests = [...new Set(pending.values())].filter(Boolean);
      // What a page starts by itself and never finishes is a long poll. An action's request may just be slow.
      if (action === LOADING) for (const request of requests) endless.add(request);
      for (const key of [...pending.keys()]) done(key);
      return requests;
    },
    end: () => ((armed = false), { printed, failed }),
    isAmbient: (url) => requestedBy.has(url) && (action === LOADING || requestedBy.get(url) !== action),
  };
  apply(listen, channel, [
    "cordon:ask",
    ({ detail }) => {
      const [question, argument] = JSON.parse(detail);
      const answer = answers[question](argument) ?? null;
      apply(dispatch, channel, [new CustomEvent("cordon:answer", { detail: answer })]);
    },
  ]);
})();
