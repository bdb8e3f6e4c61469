// Which cells of two screens differ. Rows are aligned first, so that one more line does not mark all below it.
const blankCell = {text: " ", look: "{}"};

// walk returns, for each of two rows, its spans that differ, and those that the comparison lets stand for each other.
function walk(rows) {
  const spans = [[], []], at = [0, 0];
  const note = (kind, widths) => widths.forEach((width, side) => {
    const last = spans[side].at(-1);
    if (last?.kind === kind && last.x + last.width === at[side]) last.width += width;
    else if (kind) spans[side].push({kind, x: at[side], width});
    at[side] += width;
  });
  while (at[0] < rows[0].length || at[1] < rows[1].length) {
    const [a, b] = rows.map((row, side) => row[at[side]] ?? blankCell);
    const ours = a.look === b.look && a.tokens?.find(token => b.tokens?.some(other => other.thing === token.thing));
    if (ours) {
      const widths = [ours.width, b.tokens.find(other => other.thing === ours.thing).width];
      const [first, second] = rows.map((row, side) => row.slice(at[side], at[side] + widths[side]).map(cell => cell.text).join(""));
      note(first === second ? "" : "paired", widths);
    } else {
      note(a.text === b.text && a.look === b.look ? "" : "differs", [1, 1]);
    }
  }
  return spans;
}

// outline is equal for rows that match.
function outline(cells) {
  let text = "";
  for (let x = 0; x < cells.length; x += cells[x].tokens?.[0].width ?? 1) text += cells[x].look + (cells[x].tokens?.[0].thing ?? `'${cells[x].text}`);
  return text;
}

// alignRows returns pairs of row numbers in order. A row that the other screen lacks is paired with undefined.
function alignRows(sides) {
  // Blank rows agree by chance, so they do not steer the alignment.
  const [a, b] = sides.map((lines, side) => lines.map(cells => outline(cells) || side));
  const common = Array.from({length: a.length + 1}, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) common[i][j] = a[i] === b[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
  }
  const pairs = [];
  for (let i = 0, j = 0; i < a.length || j < b.length;) {
    if (a[i] === b[j] || common[i + 1]?.[j + 1] === common[i][j]) pairs.push([i++, j++]);
    else if (common[i + 1]?.[j] === common[i][j]) pairs.push([i++, undefined]);
    else pairs.push([undefined, j++]);
  }
  return pairs;
}

function differenceBoxes(side, sides) {
  return alignRows(sides).filter(pair => pair[side] !== undefined).flatMap(pair =>
    walk(pair.map((y, of) => sides[of][y] ?? []))[side].map(({kind, x, width}) => box(kind, pair[side], x, width)));
}
