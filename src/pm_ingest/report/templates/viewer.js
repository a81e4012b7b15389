// One capture, large, with all that is known of it.
const MOST_DAYS = 40;
const PAN_PIXELS = 120;
const viewer = byId("enlarged");
const naturally = new Intl.Collator(undefined, { numeric: true });
let current = null;
let placeInList = 0;

async function openCapture(capture) {
  current = capture;
  // Another day of the leaf may not be listed. Then next and previous go on from where they were.
  if (listed.includes(capture)) placeInList = listed.indexOf(capture);
  if (!viewer.open) {
    viewer.showModal();
    say("");
  }
  byId("capture-name").textContent = capture.id;
  byId("place-in-list").textContent = `${placeInList + 1} of ${listed.length}`;
  byId("standing").textContent = standingOf(capture);
  byId("warnings").replaceChildren(...capture.flags.map((flag) => warningOf(capture, flag)));
  showDecision();
  showDays(capture);
  stage.show(null, "");
  try {
    const details = await backend.details(capture);
    if (capture !== current) return;
    showDetails(details);
    await backend.show(capture, details);
  } catch (error) {
    showDetails({ facts: [], measurements: [], files: [] });
    say(error.message, true);
  }
}

function warningOf(capture, flag) {
  const doubt = `${capture.doubt}. Correct the label, or the mask.`;
  const text = flag === DOUBTFUL ? doubt : (data.meanings[flag] ?? "");
  return element("p", { className: "finding doubt" }, element("b", {}, flag), ` ${text}`);
}

function showDetails({ facts, measurements, more, files, moreFiles }) {
  const row = ([name, ...values]) =>
    element("tr", {}, element("th", {}, name), ...values.map((value) => element("td", {}, value)));
  const rest = more ? [[`and ${more} more in measurements.parquet`]] : [];
  byId("facts").replaceChildren(...facts.map(row));
  byId("measurements").replaceChildren(
    ...(measurements.length ? [...measurements, ...rest] : [["None"]]).map(row),
  );
  const paths = moreFiles ? [...files, `and ${moreFiles} more in files.parquet`] : files;
  byId("files").replaceChildren(...paths.map((path) => element("li", {}, path)));
}

function showDays(capture) {
  const days = captures.filter((other) => other.sample === capture.sample);
  days.sort((one, other) => one.day - other.day || naturally.compare(one.id, other.id));
  const first = Math.max(0, days.indexOf(capture) - MOST_DAYS / 2);
  const buttonOf = (day) =>
    element(
      "button",
      { type: "button", ariaPressed: day === capture, onclick: () => openCapture(day) },
      pictureOf(day),
      element("bdi", {}, day.id),
    );
  byId("days").hidden = days.length < 2;
  byId("days").lastChild.replaceChildren(
    ...(days.length < 2 ? [] : days.slice(first, first + MOST_DAYS).map(buttonOf)),
  );
}

async function showThumbnail(capture) {
  const src = backend.thumbnail(capture);
  if (!src) return stage.show(null, capture.lacks);
  const image = element("img", { src });
  await image.decode();
  const picture = { rows: image.naturalHeight, cols: image.naturalWidth, address: () => src };
  if (capture === current) stage.show(picture, "");
}

function step(by) {
  if (listed[placeInList + by]) openCapture(listed[placeInList + by]);
}

const keys = new Map([
  ["ArrowLeft", () => inTurn(() => step(-1))],
  ["ArrowRight", () => inTurn(() => step(1))],
  ["Shift+ArrowLeft", () => stage.pan(PAN_PIXELS, 0)],
  ["Shift+ArrowRight", () => stage.pan(-PAN_PIXELS, 0)],
  ["Shift+ArrowUp", () => stage.pan(0, PAN_PIXELS)],
  ["Shift+ArrowDown", () => stage.pan(0, -PAN_PIXELS)],
  ["+", () => stage.zoomTo(stage.zoom * 2)],
  ["=", () => stage.zoomTo(stage.zoom * 2)],
  ["-", () => stage.zoomTo(stage.zoom / 2)],
  ["f", () => stage.picture && stage.zoomTo(stage.fitting)],
  ["z", () => stage.zoomTo(1)],
  ["a", () => decide(() => ({ accepted: true, exclude: false }), () => step(1))],
  ["x", () => decide((now) => ({ exclude: !now.exclude, accepted: false }))],
  ["Delete", () => decide(() => UNDECIDED)],
  ["u", undo],
  ["s", () => byId("severity").select()],
  ["l", () => byId("other-label").select()],
  ...[...labelKeys].map(([key, label]) => [key, () => relabel(label)]),
]);

document.addEventListener("keydown", (event) => {
  if (!viewer.open || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input:not([type=checkbox])")) {
    if (!["Enter", "Escape"].includes(event.key) || event.isComposing) return;
    event.preventDefault();
    if (event.key === "Escape") abandonTyping(event.target);
    stage.box.focus();
    return;
  }
  const name = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const action = (event.shiftKey && keys.get(`Shift+${name}`)) || keys.get(name);
  if (!action) return;
  event.preventDefault();
  // A key that is held down moves and zooms, but decides only once.
  if (!event.repeat || /^(Arrow.*|[-+=])$/.test(name)) action();
});

function abandonTyping(input) {
  const { severity, label } = decisionOf(current.id);
  input.value = (input.id === "severity" ? severity : label) ?? "";
}

viewer.addEventListener("click", ({ target }) => keys.get(target.closest("[data-key]")?.dataset.key)?.());
viewer.addEventListener("close", () => [...gallery.children].find((card) => card.capture === current)?.focus());
byId("close").addEventListener("click", () => viewer.close());
