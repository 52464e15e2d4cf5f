// What the host may call. The reader's files are joined into one function body, which this file ends.

const CALLS = {
  aim,
  aimAtFocus,
  aimAtPoint,
  aimThroughFrame,
  commitText,
  find,
  findOption,
  frames,
  giveUp,
  locate,
  pageText,
  planFocus,
  planInput,
  planUpload,
  read,
  scrollToElement,
  selectText,
  setValue,
  settle,
  stirred,
  suspectAllHosts,
  takeFocus,
  textOf,
  verifyChoice,
  verifyInput,
  cellIn, describe, factsOf, findTables, frameName, paging, readTable, rowsWith, surveyPlaces,
  beforePress, chooseByHand, endByHand, noteTyping, typedTexts,
  address: () => (location.protocol.startsWith("http") ? location.href : origin),
  begin: () => beginAction(null, false),
  holdsSecret: () => selectAll("input").some((field) => field.value && isSecret(field)),
  isAmbient: ({ url }) => askTracker("isAmbient", url) === true,
};

// For a caller's own function: see `Driver.run_in_frames`.
const TOOLS = {
  selectAll,
  isShown,
  isSecret,
  isDisabled,
  roleOf,
  ref: refOf,
  nameOf: (element) => itemOf(element).name,
};

async function answer(compute) {
  refresh();
  let reply;
  try {
    reply = { value: (await compute()) ?? null };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    reply = { refusal: error.message };
  }
  forgetMeasurements();
  return JSON.stringify({ ...reply, suspects: suspectHosts.length }, (_, value) =>
    typeof value === "string" ? value.toWellFormed() : value,
  );
}

return {
  call: (name, options) => answer(() => CALLS[name](options)),
  run: (own, options) => answer(() => own(TOOLS, options)),
  nodeOf,
  takeSuspects: () => suspectHosts.splice(0),
  adoptRoot: (root) => void closedRoots.set(root.host, root),
};
