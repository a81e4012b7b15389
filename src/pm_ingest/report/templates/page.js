// What the whole page needs: its menu, its theme, saving charts, and printing.
const PAPER_DPI = 600;
const byId = (id) => document.getElementById(id);

// Children that are strings become text, so that nothing a user wrote is ever read as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Where captures come from and decisions go. A served page replaces these.
const backend = {
  thumbnail: (capture) => data.thumbnails[capture.index],
  details: async (capture) => data.details[capture.index],
  comparison: async () => "",
  show: showThumbnail,
  decide: async (id, changes) => ({ ...decisionOf(id), ...changes }),
  start() {},
};

function start() {
  noticeParts();
  backend.start();
}

// Called again whenever a part of a served page arrives.
function noticeParts() {
  const links = [...document.querySelectorAll("section[data-title]")].map((section) =>
    element("a", { href: `#${section.id}` }, section.dataset.title),
  );
  document.querySelector("nav").replaceChildren(...links);
  if (byId("compare-by")) showComparison();
  if (byId("remarks")) {
    takeRemarks(JSON.parse(byId("remarks").content.textContent));
    byId("remarks").remove();
  } else if (!gallery.children.length) applyFilters();
}

async function showComparison() {
  const comparisons = () => [...document.querySelectorAll(".comparison")];
  const column = byId("compare-by").value;
  const isLacking = () => !comparisons().some((each) => each.dataset.column === column);
  if (isLacking()) {
    const drawn = await backend.comparison(column);
    if (isLacking()) byId("progress").insertAdjacentHTML("beforeend", drawn);
  }
  for (const each of comparisons()) each.hidden = each.dataset.column !== byId("compare-by").value;
}

async function saveChart(figure, format) {
  const svg = figure.querySelector("svg");
  const text = new XMLSerializer().serializeToString(svg);
  let href = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(text)}`;
  if (format === "png") {
    const image = element("img", { src: href });
    await image.decode();
    const points = svg.viewBox.baseVal;
    const [width, height] = [points.width, points.height].map((side) => (side / 72) * PAPER_DPI);
    const canvas = element("canvas", { width, height });
    const pen = canvas.getContext("2d");
    pen.fillStyle = "white";
    pen.fillRect(0, 0, width, height);
    pen.drawImage(image, 0, 0, width, height);
    href = canvas.toDataURL();
  }
  const name = figure.dataset.name.replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "");
  element("a", { href, download: `${name || "chart"}.${format}` }).click();
}

document.addEventListener("click", ({ target }) => {
  if (target.dataset.save) saveChart(target.closest("figure"), target.dataset.save);
});
document.addEventListener("change", ({ target }) => target.id === "compare-by" && showComparison());

byId("theme").addEventListener("click", () => {
  const root = document.documentElement;
  root.dataset.theme = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
});

// On paper, no list can be opened.
let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = [...document.querySelectorAll("main details:not([open])")];
  for (const list of openedForPrint) list.open = true;
  if (!isServed) showCards(Infinity);
});
addEventListener("afterprint", () => {
  for (const list of openedForPrint) list.open = false;
});
