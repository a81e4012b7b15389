"use strict";
const filters = document.getElementById("filters");
const gallery = document.getElementById("gallery");
const enlarged = document.getElementById("enlarged");

function matches(card, { split, label, flag, text }) {
  const flags = card.dataset.flags.split(" ").filter(Boolean);
  return (
    (!split || card.dataset.split === split) &&
    (!label || card.dataset.label === label) &&
    (!flag || (flag === "*" ? flags.length > 0 : flags.includes(flag))) &&
    (!text || card.querySelector("b").textContent.toLowerCase().includes(text.toLowerCase()))
  );
}

function applyFilters() {
  const chosen = Object.fromEntries(new FormData(filters));
  let count = 0;
  for (const card of gallery.children) {
    card.hidden = !matches(card, chosen);
    count += !card.hidden;
  }
  document.getElementById("matching").value = `${count} of ${gallery.children.length} captures`;
}

function enlarge(event) {
  const card = event.target.closest("figure");
  if (!card || (event.type === "keydown" && event.key !== "Enter")) return;
  event.preventDefault();
  const details = document.createElement("pre");
  details.textContent = card.title;
  enlarged.replaceChildren(...card.cloneNode(true).children, details);
  enlarged.showModal();
}

filters.addEventListener("input", applyFilters);
filters.addEventListener("submit", (event) => event.preventDefault());
gallery.addEventListener("click", enlarge);
gallery.addEventListener("keydown", enlarge);
enlarged.addEventListener("click", () => enlarged.close());
for (const link of document.querySelectorAll("[data-show-flag]")) {
  link.addEventListener("click", () => {
    filters.reset();
    filters.elements.flag.value = link.dataset.showFlag;
    applyFilters();
  });
}
