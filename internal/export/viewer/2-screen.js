// One size of type suits every frame, so that a resize does not make the text jump. Rows that are never used take no room.
const extent = {cols: 1, rows: 1};
for (const run of runs) {
  for (const {cols, rows, cursor} of run.frames) {
    extent.cols = Math.max(extent.cols, cols);
    extent.rows = Math.max(extent.rows, rows.findLastIndex(row => run.rows[row].length) + 1, cursor ? cursor[1] + 1 : 0);
  }
}

// A Screen shows the frames that procwit's emulator drew. The page emulates nothing.
class Screen {
  constructor(side) {
    this.side = side;
    this.run = runs[side];
    this.grid = element("div.screen");
    this.size = element("span");
    this.picker = comparison && button(".side", () => showSide(side), "AB"[side]);
    const exit = comparison && this.run.exit && chip(this.run.exit, this.run.exit === "exit 0" ? "same" : "failed");
    const bar = element("div.bar", this.picker, element("span.name", this.run.name), exit, this.size);
    byId("screens").append(element("div.window.card", bar, element("div.glass", this.grid)));

    this.grid.style.setProperty("--cols", extent.cols);
    this.grid.style.setProperty("--rows", extent.rows);
  }

  get frame() { return this.run.frames[state.frames[this.side]]; }

  strokes(y) { return this.run.rows[this.frame.rows[y]] ?? []; }

  // lines returns each row's cells, with the tokens that begin in them.
  lines() {
    return this.frame.rows.map((index, y) => {
      const cells = cellsOf(this.strokes(y));
      for (const [start, end, thing] of this.run.tokens?.[index] ?? []) (cells[start].tokens ??= []).push({width: end - start, thing});
      return cells;
    });
  }

  draw(other) {
    const key = `${state.frames} ${state.query}`;
    this.picker?.setAttribute("aria-pressed", state.side === this.side);
    if (key === this.drawn) return;
    this.drawn = key;

    const {cols, rows, cursor} = this.frame;
    const boxes = cursor ? [box("cursor", cursor[1], cursor[0], 1)] : [];
    if (state.query) boxes.push(...this.lines().flatMap((cells, y) => matchBoxes(y, cells)));
    if (other) boxes.push(...differenceBoxes(this.side, (this.side ? [other, this] : [this, other]).map(screen => screen.lines())));
    this.size.textContent = `${cols}×${rows.length}`;
    this.grid.replaceChildren(...rows.slice(0, extent.rows).map((_, y) => element("div.row", this.strokes(y).flatMap(strokeNodes))), ...boxes);
  }
}

function strokeNodes({t, p, w, n}) {
  if (!w) return painted(element("span", t), p);
  return Array.from({length: n}, () => styled(painted(element("span.glyph", t), p), {width: w + "ch"}));
}

// cellsOf returns a row column by column. The right half of a wide character has no text.
function cellsOf(strokes) {
  return strokes.flatMap(({t, p, w, n}) => {
    const look = JSON.stringify(p ?? {});
    if (!w) return Array.from(t, text => ({text, look}));
    return Array.from({length: n * w}, (_, i) => ({text: i % w ? "" : t, look: look + t}));
  });
}

function box(kind, y, x, width) {
  return styled(element("i." + kind), {top: y + "lh", left: x + "ch", width: width + "ch"});
}

function matchBoxes(y, cells) {
  const columns = cells.flatMap((cell, x) => Array(cell.text.length).fill(x));
  return matchesIn(cells.map(cell => cell.text).join("")).map(match => {
    const start = columns[match.index];
    return box("match", y, start, (columns[match.index + match[0].length] ?? cells.length) - start);
  });
}

// framesFound lists the frames in which a row that the search finds comes on the screen.
function framesFound(run) {
  const found = run.rows.map(strokes => matches(textOf(strokes)));
  return [...run.frames.keys()].filter(i => run.frames[i].rows.some(row => found[row] && !run.frames[i - 1]?.rows.includes(row)));
}
