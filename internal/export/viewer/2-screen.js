// A Screen shows the frames that procwit's emulator drew. The page emulates nothing.
class Screen {
  constructor(side) {
    this.side = side;
    this.run = runs[side];
    this.grid = element("div.screen");
    this.glass = element("div.glass", this.grid);
    this.size = element("span");
    this.picker = comparison && button(".side", () => showSide(side), "AB"[side]);
    const exit = comparison && this.run.exit && chip(this.run.exit, this.run.exit === "exit 0" ? "same" : "failed");
    const bar = element("div.bar", this.picker, element("span.name", this.run.name), exit, this.size);
    byId("screens").append(element("div.window.card", bar, this.glass));

    // One size of type suits every frame, so that a resize does not make the text jump.
    this.cols = this.run.frames.reduce((most, frame) => Math.max(most, frame.cols), 1);
    this.rows = this.run.frames.reduce((most, frame) => Math.max(most, frame.rows.length), 1);
    new ResizeObserver(() => this.fit()).observe(this.glass);
  }

  fit() {
    const columnWidth = 0.605, rowHeight = 1.25; // in ems, of the usual monospaced fonts
    const height = Math.floor(Math.min(this.glass.offsetWidth / this.cols / columnWidth * rowHeight, this.glass.offsetHeight / this.rows));
    const line = clamp(height, 8, 21);
    styled(this.grid, {fontSize: line / rowHeight + "px", lineHeight: line + "px"});
  }

  get frame() { return this.run.frames[state.frames[this.side]]; }

  strokes(y) { return this.run.rows[this.frame.rows[y]] ?? []; }

  draw(other) {
    const key = `${state.frames} ${state.query}`;
    this.picker?.setAttribute("aria-pressed", state.side === this.side);
    if (key === this.drawn) return;
    this.drawn = key;

    const {cols, rows, cursor} = this.frame;
    const boxes = cursor ? [box("cursor", cursor[1], cursor[0], 1)] : [];
    for (let y = 0; y < rows.length; y++) {
      if (state.query) boxes.push(...matchBoxes(y, cellsOf(this.strokes(y))));
      if (other) boxes.push(...differenceBoxes(y, cellsOf(this.strokes(y)), cellsOf(other.strokes(y))));
    }
    this.size.textContent = `${cols}×${rows.length}`;
    this.grid.replaceChildren(...rows.map((_, y) => element("div.row", this.strokes(y).flatMap(strokeNodes))), ...boxes);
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

function differenceBoxes(y, ours, theirs) {
  const blank = {text: " ", look: "{}"};
  const differs = x => {
    const a = ours[x] ?? blank, b = theirs[x] ?? blank;
    return a.text !== b.text || a.look !== b.look;
  };
  const boxes = [];
  for (let x = 0; x < Math.max(ours.length, theirs.length); x++) {
    const start = x;
    while (differs(x)) x++;
    if (x > start) boxes.push(box("differs", y, start, x - start));
  }
  return boxes;
}

// framesFound lists the frames in which a row that the search finds comes on the screen.
function framesFound(run) {
  const found = run.rows.map(strokes => matches(textOf(strokes)));
  return [...run.frames.keys()].filter(i => run.frames[i].rows.some(row => found[row] && !run.frames[i - 1]?.rows.includes(row)));
}
