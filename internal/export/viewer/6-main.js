const screens = runs.map((_, side) => new Screen(side));
const frameAt = (side, time) => Math.max(lastAtOrBefore(runs[side].frames, time), 0);

// Two runs keep different paces. Anchors are pairs of moments that correspond:
// the starts, the same inputs and checkpoints, and the ends.
function findAnchors() {
  const [a, b] = runs.map(run => run.marks.filter(mark => mark.kind === "input" || mark.kind === "checkpoint"));
  const found = [{times: [0, 0]}];
  for (let i = 0; i < Math.min(a.length, b.length) && a[i].kind === b[i].kind; i++) {
    found.push({times: [a[i].at, b[i].at], frames: [a[i].frame, b[i].frame]});
  }
  return [...found, {times: runs.map(run => run.duration)}];
}
const anchors = comparison && findAnchors();

function followWithOtherRun() {
  const side = state.side, other = 1 - side;
  const i = Math.max(lastAtOrBefore(anchors, now(), anchor => anchor.times[side]), 0);
  const from = anchors[i].times, to = (anchors[i + 1] ?? anchors[i]).times;
  const done = (now() - from[side]) / (to[side] - from[side]) || 0;
  state.times[other] = from[other] + clamp(done, 0, 1) * (to[other] - from[other]);
  state.frames[other] = (done === 0 ? anchors[i].frames?.[other] : undefined) ?? frameAt(other, state.times[other]);
}

function draw() {
  const marking = comparison?.verdict === "different";
  screens.forEach((screen, side) => screen.draw(marking && screens[1 - side]));
  drawPlayhead();
  panel.follow();
}

// seek takes a frame too, since several may share a time.
function seek(time, frame = frameAt(state.side, time)) {
  state.times[state.side] = clamp(time, 0, shownRun().duration);
  state.frames[state.side] = frame;
  if (comparison) followWithOtherRun();
  draw();
}

function scrub(time) {
  seek(time);
  waterfall.follow();
}

function seekFrame(index) {
  const frame = shownRun().frames[index];
  if (frame) seek(frame.at, index);
}

const endOf = mark => mark.at + (mark.took ?? 0);

function seekMark(mark) {
  if (!mark) return;
  seek(endOf(mark), mark.frame);
  if (mark.node) panel.follow(mark);
}

function stepMark(direction) {
  const byEnd = shownRun().marks.toSorted((a, b) => direction * (endOf(a) - endOf(b)));
  seekMark(byEnd.find(mark => direction * (Math.min(endOf(mark), shownRun().duration) - now()) > 0));
}

function showDivergence() {
  if (!comparison?.first) return;
  player.pause();
  state.times = [...comparison.first.times];
  state.frames = runs.map((_, side) => comparison.first.frames[side] ?? frameAt(side, state.times[side]));
  panel.show(tabs[0]);
  draw();
}

function showSide(side) {
  if (!runs[side]) return;
  state.side = side;
  Object.assign(view, {from: 0, span: runLength()});
  search();
}

function search() {
  const text = byId("search").value, run = shownRun();
  state.query = text ? new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi") : null;
  run.found = text ? framesFound(run) : [];
  waterfall.load();
  panel.load();
  byId("found").textContent = text && `${counted(run.found.length, "screen", "screens")}, ${counted(waterfall.processes.length, "process", "processes")}`;
  drawTimeline();
  draw();
}

function nextFound(backwards) {
  const {found} = shownRun(), frame = state.frames[state.side];
  seekFrame(backwards ? found.findLast(i => i < frame) ?? found.at(-1) : found.find(i => i > frame) ?? found[0]);
}

const player = {
  request: 0,

  toggle() {
    if (this.request) return this.pause();
    if (state.frames[state.side] === shownRun().frames.length - 1 && now() > 0) seek(0);
    byId("play").ariaLabel = "Pause";
    let last;
    const advance = clock => {
      this.request = requestAnimationFrame(advance);
      scrub(now() + (clock - (last ?? clock)) * byId("speed").value);
      last = clock;
      if (now() >= shownRun().duration) this.pause();
    };
    this.request = requestAnimationFrame(advance);
  },

  pause() {
    cancelAnimationFrame(this.request);
    this.request = 0;
    byId("play").ariaLabel = "Play";
  },
};

function switchTheme() {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
  drawLanes();
}

const keys = {
  " ": () => player.toggle(),
  ArrowLeft: () => seekFrame(state.frames[state.side] - 1),
  ArrowRight: () => seekFrame(state.frames[state.side] + 1),
  "[": () => stepMark(-1),
  "]": () => stepMark(1),
  Home: () => seek(0, 0),
  End: () => seek(shownRun().duration),
  "+": () => zoom(2),
  "=": () => zoom(2),
  "-": () => zoom(0.5),
  "/": () => {
    byId("search").focus();
    byId("search").select();
  },
  "?": () => byId("help").togglePopover(),
  a: () => showSide(0),
  b: () => showSide(1),
  d: showDivergence,
  t: switchTheme,
};

// actionFor leaves to each control the keys that it usually takes.
function actionFor({target, key, shiftKey}) {
  if (target === byId("search")) return {Enter: () => nextFound(shiftKey), Escape: () => target.blur()}[key];
  if (target === byId("speed") || key === " " && target.matches("button, summary")) return undefined;
  const own = target.role === "tab" ? {ArrowLeft: () => panel.step(-1), ArrowRight: () => panel.step(1)}
    : target === byId("waterfall") ? {ArrowUp: () => waterfall.pick(waterfall.picked - 1), ArrowDown: () => waterfall.pick(waterfall.picked + 1)} : {};
  return own[key] ?? keys[key.length === 1 ? key.toLowerCase() : key];
}

function listen() {
  addEventListener("keydown", event => {
    const action = !event.ctrlKey && !event.metaKey && !event.altKey && event.target instanceof Element && actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
  byId("scrub").oninput = event => scrub(view.from + view.span * event.target.value);
  byId("search").oninput = search;
  byId("play").onclick = () => player.toggle();
  byId("theme").onclick = switchTheme;
  byId("zoom-in").onclick = keys["+"];
  byId("zoom-out").onclick = keys["-"];
  byId("waterfall").onscroll = () => waterfall.draw();
  for (const key of orderButtons) key.onclick = () => waterfall.sort(key.dataset.by);
  matchMedia("(prefers-color-scheme: dark)").onchange = drawLanes;
  addEventListener("resize", drawTimeline);
}

function drawHeader() {
  const [run] = runs;
  byId("title").textContent = [...new Set(runs.map(({title}) => title))].join("  vs  ");
  const chips = comparison
    ? [chip(comparison.verdict, comparison.verdict), comparison.first && configure(button("", showDivergence, "First divergence: " + comparison.first.text), {id: "diverge", title: "Go there (D)"})]
    : [run.exit && chip(run.exit, run.exit === "exit 0" ? "same" : "failed"), ...[duration(run.duration), ...run.setting ?? []].map(text => chip(text))];
  // The warnings may need scrolling, so each kind is also counted here.
  const kinds = Map.groupBy(runs.flatMap(({alerts}) => alerts), ({kind}) => kind);
  byId("chips").append(...chips.filter(Boolean), ...[...kinds].map(([kind, {length}]) => chip(length > 1 ? `${kind} × ${length}` : kind, kind)));

  const say = (kind, text, side) => byId("alerts").append(element("p", comparison && "AB"[side] && element("b", "AB"[side]), chip(kind, kind), element("span", text)));
  runs.forEach(({alerts, leftOut}, side) => {
    if (leftOut.length) say("left out", leftOut.join(" "), side);
    for (const {kind, text} of alerts) say(kind, text, side);
  });
  for (const note of comparison?.notes ?? []) say("note", note);
}

function start() {
  const [run] = runs;
  document.body.classList.toggle("pair", Boolean(comparison));
  drawHeader();
  // A scenario may be over in a blink, so a short run plays slowly.
  const speeds = [0.01, 0.03, 0.1, 0.25, 0.5, 1, 2, 4, 16], usual = speeds.findLast(speed => speed <= 1 && run.duration / speed >= 2000) ?? speeds[0];
  byId("speed").append(...speeds.map(speed => new Option(speed + "×", speed, false, speed === usual)));
  listen();
  showSide(0);

  // A full-screen program leaves a blank screen, so the page opens on the last one that shows anything.
  const last = run.frames.findLastIndex(frame => frame.rows.some(row => run.rows[row].length));
  if (comparison?.first) showDivergence();
  else if (last >= 0 && last < run.frames.length - 1) seekFrame(last);
  else seek(run.duration);
}

start();
