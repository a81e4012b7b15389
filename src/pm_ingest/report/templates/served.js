// What `pm-ingest review` adds. Addresses are relative, so each carries the page's secret.
const address = (path, values = {}) =>
  `${path}?${new URLSearchParams({ version: data.version, ...values })}`;
let views = [];
let chosenView = null;

async function ask(path, values, body) {
  const sending = { method: "POST", headers: { "Content-Type": "application/json" } };
  const response = await fetch(address(path, values), body && { ...sending, body: JSON.stringify(body) }).catch(() => {
    throw new Error("Nothing was saved or loaded: pm-ingest review has stopped. Start it again.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const askJson = async (...request) => (await ask(...request)).json();
const askHtml = (...request) =>
  ask(...request).then(
    (response) => response.text(),
    (error) => element("p", { className: "finding fault" }, error.message).outerHTML,
  );

Object.assign(backend, {
  thumbnail: ({ id, lacks }) => lacks !== "measurements only" && address("thumbnail", { capture: id }),
  details: ({ id }) => askJson("details", { capture: id }),
  comparison: (column) => askHtml("comparison", { column }),
  decide: (id, changes) => askJson("decision", { capture: id }, changes),

  async show(capture, details) {
    views = details.views;
    byId("view").replaceChildren(...views.map((view) => new Option(view.title, view.name)));
    const isOffered = views.some((view) => view.name === chosenView);
    byId("view").value = isOffered ? chosenView : details.firstView;
    showView(false);
    byId("tray").hidden = true;
    if (details.isCut) await showTray(capture);
  },

  async start() {
    showAbsent();
    if (data.trouble) say(data.trouble, true);
    // The server reads its tables for this, so that the first capture to be clicked opens at once.
    await backend.details(captures[0]).catch(() => {});
    for (const place of document.querySelectorAll("[data-part]")) {
      place.outerHTML = await askHtml(place.dataset.part);
      noticeParts();
    }
  },
});

function showView(keepPlace = true) {
  const view = views.find(({ name }) => name === byId("view").value);
  const lines = { outlines: byId("outlines").checked, grid: byId("grid").checked };
  const capture = current.id;
  const at = (part) => address("picture", { capture, view: view.name, ...lines, ...part });
  stage.show(view && { ...view, address: at }, current.lacks, keepPlace);
  byId("grid").disabled = !view?.hasGrid;
  for (const bar of viewer.querySelectorAll("[data-scale]")) bar.hidden = bar.dataset.scale !== view?.name;
}

async function showTray(capture) {
  const tray = await askJson("tray", { capture: capture.id });
  if (capture !== current || !tray) return;
  const places = tray.places.map(({ id, name, box }) => {
    const onclick = () => openCapture(captureNamed.get(id));
    const button = element("button", { type: "button", title: id, onclick }, name);
    button.ariaPressed = id === capture.id;
    const [top, left, height, width] = box.map((share) => `${100 * share}%`);
    Object.assign(button.style, { top, left, height, width });
    return button;
  });
  byId("tray").lastChild.replaceChildren(element("img", { alt: "", src: tray.picture }), ...places);
  byId("tray").hidden = false;
}

// An excluded capture is in no later version, so it has no card on which to take that back.
function showAbsent() {
  const absent = [...decisions.keys()].filter((id) => !captureNamed.has(id));
  const lineOf = (id) => {
    const onclick = () => inTurn(() => record(id, UNDECIDED).then(showAbsent));
    const button = element("button", { type: "button", onclick }, "Take back");
    return element("li", {}, `${id}: ${decisionText(id)} `, button);
  };
  byId("absent").hidden = !absent.length;
  byId("absent").querySelector(".count").textContent = absent.length;
  byId("absent").lastChild.replaceChildren(...absent.map(lineOf));
}

function publish() {
  const dialog = byId("published");
  const [title, body, last] = dialog.children;
  const listOf = ([heading, lines]) => [
    element("h3", {}, heading),
    element("ul", {}, ...lines.map((line) => element("li", {}, line))),
  ];
  title.textContent = "Publishing…";
  body.replaceChildren();
  last.hidden = true;
  dialog.showModal();
  inTurn(async () => {
    const failure = (error) => ({ title: "Nothing was published", lists: [["Why", [error.message]]] });
    const outcome = await askJson("publish", {}, {}).catch(failure);
    title.textContent = outcome.title;
    body.append(...outcome.lists.flatMap(listOf));
    last.hidden = false;
    dialog.onclose = () => outcome.version && outcome.version !== data.version && location.reload();
    if (!dialog.open) dialog.showModal();
  });
}

keys.set("o", () => byId("outlines").click());
keys.set("g", () => byId("grid").click());
keys.set("c", () => {
  byId("view").selectedIndex = (byId("view").selectedIndex + 1) % views.length;
  byId("view").dispatchEvent(new Event("change"));
});
keys.set("p", () => inTurn(async () => say(await askJson("prelabel", { capture: current.id }, {}))));
byId("view").addEventListener("change", () => {
  chosenView = byId("view").value;
  showView();
});
for (const id of ["outlines", "grid"]) byId(id).addEventListener("change", () => showView());
byId("publish").addEventListener("click", publish);
byId("published").querySelector("button").addEventListener("click", () => byId("published").close());
