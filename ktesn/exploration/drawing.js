// Drawing a tree: to scale if its branches have lengths, else from left to right with its labels,
// or as an outline where that would be too wide.

const ROW = 18, LETTER = 7, GAP = 14, PADDING = 8, MOST_LETTERS = 40;

/** Tree `index` of a packed forest, as its nodes in preorder. */
function unpack(forest, index) {
  const first = forest.offsets[index], nodes = [], awaiting = [];
  for (let at = first; at < forest.offsets[index + 1]; at++) {
    const parent = awaiting.at(-1);
    if (parent && --parent.missing === 0) awaiting.pop();
    const label = forest.symbols[forest.labels[at]];
    const node = { label, parent, children: [], numbers: [], missing: forest.degrees[at] };
    parent?.children.push(node);
    if (node.missing) awaiting.push(node);
    nodes.push(node);
  }
  for (let at = forest.entries[index]; at < forest.entries[index + 1]; at++) {
    const name = forest.measured[forest.columns[at]];
    nodes[forest.nodes[at] - first].numbers.push([name, forest.numbers[at]]);
  }
  return { nodes, unshown: forest.sizes[index] - nodes.length };
}

/** Mark the nodes for which the other tree has none alike, under the same label. */
function markDifferences(tree, other) {
  const key = (node) => JSON.stringify([node.label, node.numbers, node.parent?.label]), spare = new Map();
  for (const node of other.nodes) spare.set(key(node), (spare.get(key(node)) ?? 0) + 1);
  for (const node of tree.nodes) {
    node.differs = !spare.get(key(node));
    if (!node.differs) spare.set(key(node), spare.get(key(node)) - 1);
  }
}

function shape(parent, tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function shortened(text, most) {
  return text.length > most ? text.slice(0, most - 1) + "…" : text;
}

/** Gives each node its place, and returns the width and the height. */
function layOut(nodes, outline) {
  let rows = 0;
  for (const node of nodes) {
    node.x = node.parent ? node.parent.x + GAP + (outline ? 0 : node.parent.reach) : 0;
    if (outline || !node.children.length) node.y = ROW * (rows++ + 0.5);
  }
  for (const node of outline ? [] : [...nodes].reverse()) {
    if (node.children.length) node.y = (node.children[0].y + node.children.at(-1).y) / 2;
  }
  return [Math.max(...nodes.map((node) => node.x + node.reach)), ROW * rows];
}

const lengthOf = (node) => +node.numbers.find(([name]) => name === "length")?.[1];

/** Phylogenies and neurons. Tips are named if there is room. */
function drawToScale(box, nodes, room) {
  const tips = nodes.filter((node) => !node.children.length), named = tips.length <= 45;
  const row = named ? 14 : Math.max(1.5, 620 / tips.length);
  const letters = named ? Math.min(16, Math.max(...tips.map((tip) => tip.label.length))) : 0;
  for (const node of nodes) node.far = node.parent ? node.parent.far + (lengthOf(node) || 0) : 0;
  const farthest = Math.max(...nodes.map((node) => node.far)) || 1;
  const scale = (room - 14 - LETTER * letters) / farthest;
  tips.forEach((tip, place) => (tip.y = row * (place + 0.5) + 3));
  for (const node of [...nodes].reverse()) {
    node.x = 4 + scale * node.far;
    if (node.children.length) node.y = (node.children[0].y + node.children.at(-1).y) / 2;
  }
  const bottom = row * tips.length + 14, bar = +(farthest / 4).toPrecision(1);
  const svg = shape(box, "svg", { class: "drawing scaled", width: room, height: bottom + ROW });
  const edges = nodes.slice(1).map(({ x, y, parent }) => `M${parent.x} ${parent.y}V${y}H${x}`);
  shape(svg, "path", { d: `${edges.join("")}M4 ${bottom}h${scale * bar}` });
  shape(svg, "text", { class: "rest", x: 10 + scale * bar, y: bottom }, `length ${bar}`);
  for (const node of nodes) {
    const dot = shape(svg, "circle", { cx: node.x, cy: node.y, r: Math.min(2.5, row / 2) });
    shape(dot, "title", {}, [node.label, ...node.numbers.map((pair) => pair.join(" "))].join("\n"));
  }
  for (const { x, y, label } of named ? tips : []) {
    shape(svg, "text", { x: x + 6, y }, shortened(label, letters));
  }
}

function draw(box, { nodes, unshown }, room) {
  box.replaceChildren();
  const lengths = nodes.slice(1).map(lengthOf).filter((length) => length >= 0 && length < Infinity);
  const toScale = lengths.length > 1 && lengths.length === nodes.length - 1;
  (toScale ? drawToScale : drawWithLabels)(box, nodes, room);
  if (unshown) box.append(`and ${unshown.toLocaleString("en")} more nodes`);
}

function drawWithLabels(box, nodes, room) {
  for (const node of nodes) {
    // A number that is named after its node needs no name.
    node.all = node.numbers.map(([name, n]) => (name === node.label ? n : `${name} ${n}`));
    node.text = shortened(node.label, MOST_LETTERS);
    node.note = node.all.length ? " " + shortened(node.all.join(", "), MOST_LETTERS) : "";
    node.width = LETTER * node.text.length + PADDING;
    node.reach = node.width + LETTER * node.note.length;
  }
  const outline = layOut(nodes, false)[0] > room, [width, height] = layOut(nodes, outline);
  const svg = shape(box, "svg", { class: "drawing", width, height });
  const edges = nodes.slice(1).map(({ x, y, parent }) =>
    outline
      ? `M${parent.x + 4.5} ${parent.y + 7}V${y}H${x}`
      : `M${parent.x + parent.reach} ${parent.y}h${GAP / 2}V${y}H${x}`);
  shape(svg, "path", { d: edges.join("") });
  for (const node of nodes) {
    const group = shape(svg, "g", { class: node.differs ? "differs" : "" });
    shape(group, "title", {}, [node.label, ...node.all].join("\n"));
    shape(group, "rect", { x: node.x, y: node.y - 8, width: node.width, height: 16, rx: 4 });
    const text = shape(group, "text", { x: node.x + PADDING / 2, y: node.y }, node.text);
    if (node.note) shape(text, "tspan", {}, node.note);
  }
}
