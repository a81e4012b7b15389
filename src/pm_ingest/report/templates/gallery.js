// The captures' cards, and the filters above them.
const CARDS_AT_A_TIME = isServed ? 120 : 1000;
const DOUBTFUL = "doubtful_label";
const filters = byId("filters");
const gallery = byId("gallery");
const captures = data.cards.id.map((id, index) => {
  const capture = { index };
  for (const column in data.cards) capture[column] = data.cards[column][index];
  return capture;
});
const captureNamed = new Map(captures.map((capture) => [capture.id, capture]));
let listed = [];

const folded = (text) => text.normalize("NFKC").toLowerCase();
const percent = (number) => `${Number(number.toFixed(2))}%`;
const labelValue = (label) => JSON.stringify(label);

function offer(select, choices) {
  const chosen = select.value;
  select.replaceChildren(new Option("all", ""), ...choices.map((pair) => new Option(...pair)));
  select.value = chosen;
}

function offerChoices() {
  const among = (order, values) => order.filter((each) => values.includes(each));
  const splits = among(["train", "val", "test", "unassigned"], data.cards.split);
  const labels = among([...data.labels, null], data.cards.label);
  const flags = [...new Set(data.cards.flags.flat())].sort().map((flag) => [flag, flag]);
  offer(filters.elements.split, splits.map((split) => [split, split]));
  offer(filters.elements.label, labels.map((label) => [label ?? "no label", labelValue(label)]));
  offer(filters.elements.flag, flags.length ? [["any flag", "*"], ...flags] : []);
}

function takeRemarks({ doubts, days, estimates }) {
  doubts.forEach(([id, doubt], doubtRank) => {
    Object.assign(captureNamed.get(id) ?? {}, { doubt, doubtRank }).flags?.push(DOUBTFUL);
  });
  for (const [id, day] of days) Object.assign(captureNamed.get(id) ?? {}, { day });
  for (const [id, estimate] of estimates) Object.assign(captureNamed.get(id) ?? {}, { estimate });
  offerChoices();
  if (gallery.children.length) redrawCards();
  else applyFilters();
}

function hasDecision(capture, kind) {
  const { exclude, accepted } = decisionOf(capture.id);
  const any = decisions.has(capture.id);
  return { any, "none yet": !any, excluded: exclude, accepted }[kind];
}

function matches(capture, { split, label, flag, decision }, words) {
  if (words.length) capture.text ??= folded(`${capture.id} ${capture.sample} ${capture.words}`);
  return (
    (!split || capture.split === split) &&
    (!label || labelValue(capture.label) === label) &&
    (!flag || (flag === "*" ? capture.flags.length > 0 : capture.flags.includes(flag))) &&
    (!decision || hasDecision(capture, decision)) &&
    words.every((word) => capture.text.includes(word))
  );
}

function applyFilters() {
  const chosen = Object.fromEntries(new FormData(filters));
  const words = folded(chosen.text).replaceAll("\\", "/").split(/\s+/).filter(Boolean);
  listed = captures.filter((capture) => matches(capture, chosen, words));
  const hasNoPicture = (capture) => capture.lacks === "measurements only";
  listed.sort((one, other) =>
    chosen.flag === DOUBTFUL
      ? one.doubtRank - other.doubtRank
      : hasNoPicture(one) - hasNoPicture(other),
  );
  byId("matching").value = `${listed.length} of ${captures.length} captures`;
  gallery.replaceChildren();
  showCards(CARDS_AT_A_TIME);
}

function showCards(count) {
  const shown = gallery.children.length;
  for (const capture of listed.slice(shown, shown + count)) gallery.append(cardOf(capture));
  byId("more").hidden = gallery.children.length === listed.length;
}

function redrawCards(id) {
  for (const card of [...gallery.children]) {
    if (!id || card.capture.id === id) card.replaceWith(cardOf(card.capture));
  }
}

function standingOf({ split, label, severity, estimate, lacks }) {
  return [
    split,
    label !== null && `label ${label}`,
    severity !== null && percent(severity),
    estimate !== undefined && `estimated ${percent(estimate)}`,
    lacks === "no tiles" && lacks,
  ]
    .filter(Boolean)
    .join(", ");
}

function pictureOf(capture) {
  const src = backend.thumbnail(capture);
  if (!src) return element("p", {}, capture.lacks);
  const image = element("img", { alt: "", loading: isServed ? "lazy" : "eager", fetchPriority: "low", src });
  image.onerror = () => image.replaceWith(element("p", {}, capture.lacks || "no picture"));
  return image;
}

function cardOf(capture) {
  const decided = decisionText(capture.id);
  const caption = element(
    "figcaption",
    {},
    element("b", {}, element("bdi", {}, capture.id)),
    standingOf(capture),
    ...capture.flags.flatMap((flag) => [" ", element("mark", {}, flag)]),
    ...(decided ? [" ", element("mark", { className: "decided" }, decided)] : []),
  );
  const className = decisionOf(capture.id).exclude ? "excluded" : "";
  return element("figure", { tabIndex: 0, capture, className }, pictureOf(capture), caption);
}

function openCard(event) {
  const card = event.target.closest("figure");
  if (!card || (event.type === "keydown" && event.key !== "Enter")) return;
  event.preventDefault();
  openCapture(card.capture);
}

offerChoices();
filters.addEventListener("input", applyFilters);
filters.addEventListener("submit", (event) => event.preventDefault());
byId("clear-filters").addEventListener("click", () => {
  filters.reset();
  applyFilters();
});
gallery.addEventListener("click", openCard);
gallery.addEventListener("keydown", openCard);
byId("more").addEventListener("click", () => showCards(CARDS_AT_A_TIME));
document.addEventListener("click", ({ target }) => {
  if (!target.dataset.showFlag) return;
  filters.reset();
  filters.elements.flag.value = target.dataset.showFlag;
  applyFilters();
});
