// Decisions, and their undoing. A served page saves each; a saved page gives lines to copy.
const UNDECIDED = { exclude: false, label: null, severity: null, accepted: false };
const decisions = new Map(data.decisions ?? []);
const undoable = [];
let lastStep = Promise.resolve();

const decisionOf = (id) => decisions.get(id) ?? UNDECIDED;

function decisionText(id, { exclude, label, severity, accepted } = decisionOf(id)) {
  return [
    exclude && "excluded",
    label !== null && `new label ${label}`,
    severity !== null && `new severity ${percent(severity)}`,
    accepted && "accepted",
  ]
    .filter(Boolean)
    .join(", ");
}

function say(text, isTrouble = false) {
  Object.assign(byId("said"), { textContent: text, className: isTrouble ? "finding fault" : "" });
  Object.assign(byId("trouble"), { textContent: text, hidden: !isTrouble });
}

// One after another, so that quick keys are saved in the order in which they were pressed.
function inTurn(step) {
  lastStep = lastStep.then(step).catch((error) => say(error.message, true));
}

async function record(id, changes) {
  const decision = await backend.decide(id, changes);
  const text = decisionText(id, decision);
  if (text) decisions.set(id, decision);
  else decisions.delete(id);
  say(`${isServed ? "Saved" : "Noted"} for ${id}: ${text || "no decision"}.`);
  redrawCards(id);
  showDecision();
}

// `changesTo` is given the decision as it is when its turn comes.
function decide(changesTo, afterwards = () => {}) {
  inTurn(async () => {
    const { id } = current;
    const before = decisionOf(id);
    await record(id, changesTo(before));
    undoable.push([id, before]);
    byId("undo").disabled = false;
    afterwards();
  });
}

function undo() {
  inTurn(async () => {
    if (!undoable.length) return;
    const [id, before] = undoable.at(-1);
    await record(id, before);
    undoable.pop();
    openCapture(captureNamed.get(id));
  });
}

function setSeverity(input) {
  const text = input.value.replace("%", "").replace(",", ".").trim();
  const severity = text ? Number(text) : null;
  if (severity >= 0 && severity <= 100) decide(() => ({ severity }));
  else say(`Not saved: ${input.value} is no percentage from 0 to 100.`, true);
}

const relabel = (label) => decide((now) => ({ label: now.label === label ? null : label }));

// A grade is its own key. Other labels are counted from 1.
const areGrades = data.labels.every((label) => /^\d$/.test(label));
const labelKeys = new Map(
  data.labels.slice(0, areGrades ? 10 : 9).map((label, at) => [areGrades ? label : `${at + 1}`, label]),
);
byId("labels").append(
  ...[...labelKeys].flatMap(([key, label]) => {
    const hint = areGrades ? [] : [" ", element("kbd", {}, key)];
    const onclick = () => relabel(label);
    return [element("button", { type: "button", value: label, onclick }, label, ...hint), " "];
  }),
);

function showDecision() {
  if (!current) return;
  const { exclude, label, severity, accepted } = decisionOf(current.id);
  byId("exclude").ariaPressed = exclude;
  byId("accept").ariaPressed = accepted;
  byId("undo").disabled = !undoable.length;
  for (const button of byId("labels").children) button.ariaPressed = button.value === label;
  for (const [id, value] of [["severity", severity], ["other-label", label]]) {
    if (document.activeElement !== byId(id)) byId(id).value = value ?? "";
  }
  if (!isServed) byId("lines").textContent = linesToCopy();
}

function linesToCopy() {
  const cell = (value) => {
    const text = `${value ?? ""}`.replace(/^(?='*\s*[=+\-@])/, "'"); // or Excel would calculate it
    return /[",;\t\n|]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const chosen = [...decisions].filter(([, each]) => decisionText("", { ...each, accepted: false }));
  const rows = (chosen.length ? chosen : [[current.id, UNDECIDED]]).map(([id, each]) =>
    [id, each.exclude ? "yes" : "", each.label, each.severity].map(cell).join(","),
  );
  return ["capture,exclude,label,severity", ...rows].join("\n");
}

byId("severity").addEventListener("change", ({ target }) => setSeverity(target));
byId("other-label").addEventListener("change", ({ target }) => {
  const label = target.value.trim() || null;
  decide(() => ({ label }));
});
