"use strict";
const byId = (id) => document.getElementById(id);
const topics = JSON.parse(byId("data").textContent);
const slider = byId("relevance");
const percent = (share) => `${(100 * share).toFixed(1)}%`;
let chosen = 0;

// Strings go in through append, which makes text nodes: nothing of a user's is read as HTML.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Rows of [word, weight, low, high]. The rankings run from the most distinctive to the most frequent.
const ranked = ({ words, rankings }, weight) =>
  rankings[Math.round(weight * (rankings.length - 1))].map((place) => words[place]);

const label = (topic, count) => (topic.name ? `[${topic.name}] ` : "") +
  ranked(topic, 1).slice(0, count).map(([word]) => word).join(", ");

function span(className, from, to, scale) {
  const node = element("span", className);
  node.style.left = `${(100 * from) / scale}%`;
  node.style.width = `${(100 * (to - from)) / scale}%`;
  return node;
}

function showWords() {
  const rows = ranked(topics[chosen], slider ? Number(slider.value) : 1);
  byId("words").replaceChildren(...bars(rows, (own) => slider ? `${(100 * own).toFixed(2)}%` : own.toFixed(3)));
}

// Rows of [label, value, low, high]: a bar for each value, from zero, with its interval if any.
function bars(rows, format) {
  const scale = Math.max(...rows.map(([, value, , high]) => Math.max(Math.abs(value), high ?? 0)));
  return rows.map(([label, value, low, high]) => {
    const track = element("span", "track", span(value < 0 ? "bar negative" : "bar", 0, Math.abs(value), scale));
    if (high !== undefined) track.append(span("interval", low, high, scale));
    const row = element("div", "word", element("span", "", label), track, element("span", "quiet", format(value)));
    row.title = label; // a long one is cut short
    return row;
  });
}

function showStructure({ panels = [] }) {
  byId("structure").replaceChildren(...panels.flatMap(({ title, kind, rows }) => [
    element("h3", "", title),
    ...(kind === "words"
      ? rows.map(([label, words]) => element("div", "document", element("div", "quiet", label), words))
      : bars(rows, kind === "share" ? percent : (value) => value.toFixed(2))),
  ]));
}

function choose(number) {
  chosen = number;
  const topic = topics[number];
  for (const node of document.querySelectorAll("[data-topic]")) {
    node.classList.toggle("chosen", Number(node.dataset.topic) === number);
  }
  byId("name").textContent = `${slider ? "Topic" : "Dimension"} ${number}: ${label(topic, 3)}`;
  byId("facts").replaceChildren(...[["Share", percent(topic.share)], ...topic.facts].map(
    ([name, value]) => element("div", "", element("dt", "", name), element("dd", "", value))));
  byId("documents")?.replaceChildren(...topic.documents.map(({ id, weight, text }) =>
    element("div", "document",
      element("div", "quiet", `${id} · ${slider ? percent(weight) : weight.toFixed(3)}`), text)));
  showWords();
  showStructure(topic);
}

function selects(node, number) {
  node.dataset.topic = number;
  node.addEventListener("click", () => {
    choose(number);
    byId("name").scrollIntoView({ block: "nearest" });
  });
  return node;
}

// Nudge overlapping discs apart, so that every topic can be seen and clicked.
function spreadOut(discs) {
  for (let round = 0; round < Math.min(200, 2e7 / discs.length ** 2); round++) {
    discs.forEach((a, i) => {
      for (const b of discs.slice(0, i)) {
        const dx = a.x - b.x || 0.01, dy = a.y - b.y || 0.01, distance = Math.hypot(dx, dy);
        const push = Math.max(a.r + b.r + 1 - distance, 0) / distance / 4;
        a.x += push * dx; a.y += push * dy; b.x -= push * dx; b.y -= push * dy;
      }
      a.x = Math.min(Math.max(a.x, a.r - 128), 128 - a.r);
      a.y = Math.min(Math.max(a.y, a.r - 98), 98 - a.r);
    });
  }
  return discs;
}

byId("list").append(...topics.map((topic, number) => selects(
  element("button", "", element("span", "quiet", number), element("span", "quiet", percent(topic.share)),
    element("span", "", label(topic, 7))), number)));

if (slider) {
  const discs = spreadOut(topics.map(({ place, share }) =>
    ({ x: 105 * place[0], y: -80 * place[1], r: Math.max(55 * Math.sqrt(share), 2) })));
  byId("map").append(...discs.map(({ x, y, r }, number) => selects(
    shape("g", { transform: `translate(${x} ${y})`, class: topics[number].unstable ? "unstable" : "" },
      shape("title", {}, label(topics[number], 5)), shape("circle", { r }), shape("text", {}, number)),
    number)));
  slider.addEventListener("input", showWords);
}
choose(0);
