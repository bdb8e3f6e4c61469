// The panel lists evidence. Each tab has its items, the text that a search reads in one, and its element.
const tabs = [
  {
    title: "Differences",
    items: () => comparison?.dimensions ?? [],
    text: dimension => `${dimension.name} ${dimension.note} ${dimension.diff}`,
    node: dimension => element("div",
      element("div.item", chip(dimension.verdict, dimension.verdict), element("b", dimension.name), element("div.faint", dimension.note)),
      dimension.diff && diffNode(dimension.diff)),
    uncounted: true,
  },
  {title: "Events", items: run => run.marks, text: markText, node: markNode},
  {title: "Output", items: outputLines, text: line => textOf(line.strokes ?? []), node: lineNode},
  {title: "Files", items: run => run.files, text: file => `${file.path}\n${file.diff ?? ""}`, node: fileNode},
  {title: "Calls", items: run => run.marks.filter(mark => mark.kind === "call"), text: markText, node: markNode},
  {title: "Ports", items: run => run.ports, text: factText, node: factNode},
  {title: "Details", items: run => run.facts, text: factText, node: factNode, uncounted: true},
].filter(tab => runs.some(run => tab.items(run).length));

function markText(mark) { return `${mark.kind} ${mark.text}\n${mark.detail ?? ""}`; }

function markNode(mark) {
  const text = element("div", element("pre", highlighted(mark.text)), mark.detail && element("pre.faint", highlighted(mark.detail)));
  mark.node = button(".item", () => seekMark(mark), element("time", duration(mark.at)), chip(mark.kind, mark.failed ? "failed" : mark.kind),
    text, mark.took && element("span.faint", duration(mark.took)));
  return mark.node;
}

function outputLines(run) {
  const {head, skipped, tail} = run.output;
  return run.lines ??= [
    ...head.map((strokes, i) => ({strokes, number: i + 1})),
    ...skipped ? [{skipped}] : [],
    ...tail.map((strokes, i) => ({strokes, number: head.length + skipped + i + 1})),
  ];
}

function lineNode({strokes, number, skipped}) {
  if (skipped) return element("p.empty", `${count(skipped)} lines are left out here`);
  const spans = strokes.map(({t, p}) => painted(element(p?.effect ? "span.effect" : "span", highlighted(t)), p));
  return configure(element("div.line", element("pre", spans)), {"data-number": number});
}

function fileNode(file, index) {
  const heading = [chip(file.change, file.change), element("pre", highlighted(file.path)), element("span.faint", file.detail)];
  if (!file.diff) return element("div.item", heading);
  const details = element("details", element("summary.item", heading));
  const fill = () => { if (details.open && details.children.length === 1) details.append(diffNode(file.diff)); };
  details.open = index < 3;
  details.ontoggle = fill;
  fill();
  return details;
}

// diffNode shades what changed within a line, which reveals tabs and blanks too.
function diffNode(diff) {
  const lines = diff.replace(/\n$/, "").split("\n"), partners = partnersOf(lines);
  return element("div.diff", lines.map((line, i) => {
    const tone = {"+": "added", "-": "removed", "@": "faint", "\\": "faint"}[line[0]] ?? "";
    if (tone === "faint") return element("pre.faint", highlighted(line.replace(/^@@ (?![-+])/, "")));
    if (!tone) return element("pre", element("span.op"), highlighted(line.slice(1)));
    const [before, changed, after] = changedPart(line.slice(1), (partners[i] ?? line.trimEnd()).slice(1));
    return element("pre." + tone, element("span.op", line[0]), highlighted(before), changed && element("span.changed", highlighted(changed)), highlighted(after));
  }));
}

// partnersOf pairs removed lines with the added ones after them, where there are as many.
function partnersOf(lines) {
  const partners = [];
  for (const {index, 1: removed, 2: added} of lines.map(line => line[0] ?? " ").join("").matchAll(/(-+)(\+*)/g)) {
    for (let i = index; removed.length === added.length && i < index + added.length; i++) {
      [partners[i], partners[i + added.length]] = [lines[i + added.length], lines[i]];
    }
  }
  return partners;
}

function changedPart(text, other) {
  const a = [...text], b = [...other], shortest = Math.min(a.length, b.length);
  let start = 0, end = 0;
  while (start < shortest && a[start] === b[start]) start++;
  while (end < shortest - start && a.at(-1 - end) === b.at(-1 - end)) end++;
  return [a.slice(0, start), a.slice(start, a.length - end), a.slice(a.length - end)].map(part => part.join(""));
}

function factText(fact) { return `${fact.name} ${fact.value}`; }

function factNode(fact) {
  return element("div.item", element("span.label", highlighted(fact.name)), element("pre", highlighted(fact.value)));
}

const panel = {
  pageSize: 300,
  tab: tabs[0],
  current: null, // the event that is marked as the present one

  load() {
    for (const tab of tabs) tab.found = tab.items(shownRun()).filter(item => !state.query || matches(tab.text(item)));
    this.show(this.tab.found.length ? this.tab : tabs.find(tab => tab.found.length) ?? this.tab);
  },

  show(shown) {
    this.tab = shown;
    byId("tabs").replaceChildren(...tabs.map(tab => {
      const total = (state.query || !tab.uncounted) && element("small", count(tab.found.length));
      const select = () => { this.show(tab); this.focus(); };
      return configure(button("", select, tab.title, total), {role: "tab", "aria-selected": tab === shown, tabindex: tab === shown ? 0 : -1});
    }));
    configure(byId("tab"), {class: shown.title.toLowerCase(), "aria-label": shown.title}).replaceChildren();
    if (!shown.found.length) byId("tab").append(element("p.empty", state.query ? "Nothing here matches." : "This run has none."));
    byId("tab").append(...this.page(0, shown.found.length));
    byId("tab").scrollTop = 0;
    this.current = null;
    this.follow();
  },

  // page returns the first and the last items of a range, and between them a button for more.
  page(from, to) {
    const nodes = (start, end) => this.tab.found.slice(start, end).map((item, i) => this.tab.node(item, start + i));
    const hidden = to - from - 2 * this.pageSize;
    if (hidden <= 0) return nodes(from, to);
    const more = button(".more", () => more.replaceWith(...this.page(from + this.pageSize, to - this.pageSize)), `Show more of ${count(hidden)}`);
    return [...nodes(from, from + this.pageSize), more, ...nodes(to - this.pageSize, to)];
  },

  step(by) {
    this.show(tabs.at((tabs.indexOf(this.tab) + by) % tabs.length));
    this.focus();
  },

  focus() { byId("tabs").querySelector("[tabindex='0']").focus(); },

  follow(mark = this.tab.found[lastAtOrBefore(this.tab.found, now())]) {
    const node = mark?.node, list = byId("tab");
    if (node === this.current) return;
    this.current?.removeAttribute("aria-current");
    this.current = node;
    if (!node?.isConnected) return;
    node.setAttribute("aria-current", "time");
    list.scrollTop = clamp(list.scrollTop, node.offsetTop + node.offsetHeight - list.clientHeight, node.offsetTop);
  },
};
