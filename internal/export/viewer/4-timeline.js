// The timeline: marks, load and processes on one axis, of which `view` is the part in sight.
const view = {from: 0, span: 1};
const share = time => (time - view.from) / view.span;
const runLength = () => Math.max(shownRun().duration, 0.001);

function zoom(factor, centre = now()) {
  view.span = clamp(view.span / factor, Math.min(1, runLength()), runLength());
  view.from = clamp(centre - view.span / 2, 0, runLength() - view.span);
  drawTimeline();
}

function drawTimeline() {
  drawAxis();
  drawLanes();
  waterfall.draw();
  drawPlayhead();
}

function drawPlayhead() {
  if (share(now()) < -1e-9 || share(now()) > 1 + 1e-9) return zoom(1);
  byId("timeline").style.setProperty("--now", share(now()));
  configure(byId("scrub"), {"aria-valuetext": duration(now())}).value = share(now());
  byId("clock").replaceChildren(duration(now()), element("span.faint", " / " + duration(shownRun().duration)));
}

function drawAxis() {
  const width = byId("axis").offsetWidth, least = view.span * 70 / Math.max(width, 70);
  const step = [1, 2, 5, 10].map(n => n * 10 ** Math.floor(Math.log10(least))).find(n => n >= least);
  const tick = (spec, time, text) => styled(element(spec, text), {left: percent(share(time))});
  const ticks = [];
  for (let i = Math.ceil(view.from / step); share(i * step) * width < width - 40; i++) {
    const time = i * step, [value, unit] = step >= 100 ? [time / 1000, " s"] : [time, " ms"];
    ticks.push(tick("span", time, Number(value.toFixed(4)) + unit));
  }
  const divergence = comparison?.first?.times[state.side];
  if (share(divergence) >= 0 && share(divergence) <= 1) ticks.push(tick("span.divergence", divergence));
  byId("axis").replaceChildren(...ticks);
}

const markLanes = [
  {title: "Steps", kinds: ["step"]},
  {title: "Checkpoints", kinds: ["checkpoint"]},
  {title: "Input", kinds: ["input", "control"]},
  {title: "Calls and ports", kinds: ["call", "command", "port"]},
];

function drawLanes() {
  const {marks, load} = shownRun();
  byId("lanes").replaceChildren();
  for (const {title, kinds} of markLanes) {
    const own = marks.filter(mark => kinds.includes(mark.kind));
    if (own.length) drawMarks(addLane(kinds[0], title, count(own.length)), own);
  }
  const cores = Math.max(...load.cores), memory = Math.max(...load.memory);
  if (cores) drawChart(addLane("chart.cores", "CPU", cores.toFixed(1) + " cores"), load.cores, Math.max(cores, 1));
  if (memory) drawChart(addLane("chart.memory", "Memory", bytes(memory)), load.memory, memory);
}

// addLane returns a canvas's context, ready to draw in CSS pixels in the lane's tone.
function addLane(classes, title, summary) {
  const canvas = element("canvas");
  byId("lanes").append(element("div.lane." + classes, element("div.faint", title), element("div.track", canvas), element("div", summary)));
  canvas.width = canvas.offsetWidth * devicePixelRatio;
  canvas.height = canvas.offsetHeight * devicePixelRatio;
  canvas.onclick = event => scrub(view.from + view.span * event.offsetX / canvas.offsetWidth);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.fillStyle = getComputedStyle(canvas).color;
  return context;
}

function drawMarks(context, marks) {
  const {canvas} = context, width = canvas.offsetWidth, tone = context.fillStyle;
  const left = mark => share(mark.at) * (width - 2), length = mark => Math.max((mark.took ?? 0) / view.span * width - 1, 2);
  context.font = "10px " + getComputedStyle(canvas).fontFamily;
  marks.forEach((mark, i) => {
    context.fillStyle = mark.failed ? "#e5484d" : tone;
    context.fillRect(left(mark), 3, 2, 12);
    const room = (i + 1 < marks.length ? left(marks[i + 1]) : width) - left(mark) - 9;
    if (room > 8 && context.measureText(mark.text).width < room) context.fillText(mark.text, left(mark) + 6, 12.5);
    context.globalAlpha = 0.18;
    context.fillRect(left(mark), 3, length(mark), 12);
    context.globalAlpha = 1;
  });
  const under = event => marks.findLast(mark => event.offsetX >= left(mark) - 3 && event.offsetX <= left(mark) + length(mark) + 3);
  const seekTime = canvas.onclick;
  canvas.onmousemove = event => { canvas.title = under(event)?.text ?? ""; };
  canvas.onclick = event => under(event) ? seekMark(under(event)) : seekTime(event);
}

function drawChart(context, values, most) {
  const {offsetWidth: width, offsetHeight: height} = context.canvas;
  const x = i => share(i / values.length * runLength()) * width;
  context.moveTo(x(0), height);
  values.forEach((value, i) => {
    context.lineTo(x(i), height * (1 - value / most));
    context.lineTo(x(i + 1), height * (1 - value / most));
  });
  context.lineTo(x(values.length), height);
  context.globalAlpha = 0.35;
  context.fill();
}

// inTreeOrder returns each process after its parent, with its depth.
function inTreeOrder(processes) {
  const children = Map.groupBy(processes, process => process.parent);
  const ordered = [], waiting = [{id: 0, depth: -1}];
  while (waiting.length) {
    const parent = waiting.pop();
    ordered.push(parent);
    for (const child of (children.get(parent.id) ?? []).reverse()) waiting.push({...child, depth: parent.depth + 1});
  }
  return ordered.slice(1);
}

const commandOf = process => `${process.program} ${process.args ?? ""}`;

const orderButtons = byId("order").querySelectorAll("button");

// The waterfall has elements only for the rows in sight.
const waterfall = {
  rowHeight: 20,
  processes: [],
  picked: -1,
  order: "", // the figure by which to sort; none for the tree

  load() {
    const run = shownRun();
    run.tree ??= inTreeOrder(run.processes);
    this.processes = run.tree.filter(process => matches(commandOf(process) + " " + process.pid));
    if (this.order) this.processes.sort((a, b) => b[this.order] - a[this.order]);
    for (const key of orderButtons) key.ariaPressed = key.dataset.by === this.order;
    orderButtons[0].textContent = counted(this.processes.length, "process", "processes");
    this.picked = -1;
    byId("process").hidden = true;
    byId("waterfall").hidden = byId("order").hidden = !run.tree.length;
    byId("bars").style.height = this.processes.length * this.rowHeight + "px";
  },

  sort(by) {
    this.order = by;
    this.load();
    byId("waterfall").scrollTop = 0;
    this.draw();
  },

  reveal(index) {
    const list = byId("waterfall");
    list.scrollTop = clamp(list.scrollTop, (index + 1) * this.rowHeight - list.clientHeight, index * this.rowHeight);
  },

  // follow keeps the youngest process in sight while the time moves.
  follow() {
    let youngest = 0;
    this.processes.forEach(({at}, i) => { if (at <= now() && at >= this.processes[youngest].at) youngest = i; });
    if (!this.order) this.reveal(youngest);
  },

  draw() {
    const first = Math.max(Math.floor(byId("waterfall").scrollTop / this.rowHeight) - 5, 0);
    const inSight = this.processes.slice(first, first + 10 + innerHeight / this.rowHeight);
    byId("bars").replaceChildren(...inSight.map((process, i) => this.row(process, first + i)));
  },

  row(process, index) {
    const failed = process.leaked || process.exit && process.exit !== "exit 0";
    const args = (process.args ?? "").slice(0, 400).replace(/(^|[ =])\/\S+\//g, "$1…/");
    const name = element("div.name", element("b", highlighted(process.program)), " ", highlighted(process.gist ?? args));
    const start = clamp(share(process.at), -0.1, 1.1), end = clamp(share(process.at + process.took), -0.1, 1.1);
    const span = styled(element("div.span"), {left: percent(start), width: percent(end - start)});
    span.style.setProperty("--busy", percent(clamp(process.cpu / process.took || 0, 0, 1)));
    const stats = element("div.stats", element("span", duration(process.took)),
      configure(element("span.cpu", duration(process.cpu)), {title: "CPU time"}), element("span.peak", process.memory ? bytes(process.memory) : ""));
    const row = element(failed ? "div.lane.failed" : "div.lane.process",
      styled(name, {paddingLeft: 12 + (this.order ? 0 : 10 * Math.min(process.depth, 12)) + "px"}), element("div.track", span), stats);
    row.onclick = () => this.pick(index);
    return configure(styled(row, {top: index * this.rowHeight + "px"}), {id: "process-" + index, role: "option", "aria-selected": index === this.picked});
  },

  pick(index) {
    const process = this.processes[index], list = byId("waterfall");
    if (!process) return;
    this.picked = index;
    const facts = [`pid ${process.pid}`, process.leaked && "leaked", process.exit, `${duration(process.took)} from ${duration(process.at)}`,
      `CPU ${duration(process.cpu)}`, `peak memory ${bytes(process.memory)}`];
    byId("process").replaceChildren(element("div.faint", facts.filter(Boolean).join(" · ")), element("pre", highlighted(commandOf(process))));
    byId("process").hidden = false;
    this.reveal(index);
    list.setAttribute("aria-activedescendant", "process-" + index);
    this.draw();
    seek(process.at);
  },
};
