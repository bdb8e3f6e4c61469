"use strict";
// The files of this folder are joined in the order of their names.
// Evidence reaches the page as text nodes only, never as markup.

const byId = id => document.getElementById(id);
const {runs, comparison} = JSON.parse(byId("data").textContent);

const state = {
  side: 0, // the run whose timeline and evidence are shown; the other one follows it
  times: runs.map(() => 0), // in milliseconds
  frames: runs.map(() => 0),
  query: null, // a RegExp while searching
};
const shownRun = () => runs[state.side];
const now = () => state.times[state.side];

// element("p.a.b", children...) makes an element with classes. Children that are false or missing are skipped.
function element(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const made = document.createElement(tag);
  made.className = classes.join(" ").trim();
  made.append(...children.flat().filter(Boolean));
  return made;
}

function configure(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, value);
  return target;
}

function styled(target, style) {
  Object.assign(target.style, style);
  return target;
}

function button(spec, onclick, ...children) {
  return Object.assign(element("button" + spec, ...children), {onclick});
}

const chip = (text, tone = "") => element("span.chip." + tone, text);
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
const percent = share => 100 * share + "%";
const count = n => n.toLocaleString("en");
const counted = (n, one, many) => `${count(n)} ${n === 1 ? one : many}`;
const threeDigits = n => String(Number(n.toPrecision(3)));

function duration(ms) {
  if (ms >= 60000) return `${Math.floor(ms / 60000)}m ${Math.floor(ms / 1000 % 60)}s`;
  return ms >= 999.5 ? (ms / 1000).toFixed(ms < 9995 ? 2 : 1) + " s" : ms.toFixed(ms < 9.95 && ms > 0 ? 1 : 0) + " ms";
}

function bytes(n) {
  const power = clamp(Math.floor(Math.log10(n * 1.0005) / 3), 0, 4);
  return threeDigits(n / 1000 ** power) + " " + ["B", "kB", "MB", "GB", "TB"][power];
}

// lastAtOrBefore returns the index of the last item, of a list in order of time, that is not after time; or -1.
function lastAtOrBefore(items, time, timeOf = item => item.at) {
  let low = 0, high = items.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (timeOf(items[middle]) <= time) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

const matches = text => !state.query || text.search(state.query) >= 0;
const matchesIn = text => state.query ? [...text.matchAll(state.query)] : [];

// highlighted returns text as nodes, with what the search found marked.
function highlighted(text = "") {
  const nodes = [];
  let done = 0;
  for (const match of matchesIn(text).slice(0, 200)) {
    nodes.push(text.slice(done, match.index), element("mark", match[0]));
    done = match.index + match[0].length;
  }
  return [...nodes, text.slice(done)];
}

function painted(target, paint = {}) {
  if (paint.note) target.title = paint.note;
  return styled(target, {
    color: paint.color ?? "",
    background: paint.background ?? "",
    fontWeight: paint.bold ? "bold" : "",
    fontStyle: paint.italic ? "italic" : "",
    textDecoration: paint.decoration ?? "",
  });
}

// A stroke is text t in paint p. If it has a width w, then t is one cell of that width, n times over.
const textOf = strokes => strokes.map(stroke => stroke.t.repeat(stroke.n ?? 1)).join("");
