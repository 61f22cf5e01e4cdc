// The map, and what a click does. Plotly is given numbers only, since it reads text as markup.

const MOST_AS_SVG = 6000, MOST_IN_LEGEND = 200, MOST_CAPTIONS = 60;
const { names, targets, clusters, map: [xs, ys] } = data, map = one("#map"), tip = one("#tip");

/** Past the palette, hues are a golden angle apart. */
const colourOf = (code) =>
  PALETTE[code] ?? `hsl(${Math.round(code * 137.5) % 360}, 62%, ${[38, 52, 66][code % 3]}%)`;
const colourings = {
  cluster: { values: clusters, classes: data.typical.map((_, cluster) => `${cluster}`) },
  ...(targets && { target: targets }),
  "outlier score": { values: data.outliers },
};
const usesWebGL = names.length > MOST_AS_SVG && document.createElement("canvas").getContext("webgl");
const type = usesWebGL ? "scattergl" : "scatter";
let chosen = data.typical[0], lit = null; // `lit` says which trees stand out, under a name

function about(tree) {
  const value = targets?.values[tree], size = data.trees.sizes[tree];
  return [
    data.typical.length > 1 && `cluster ${clusters[tree]}`,
    targets && `target ${targets.classes ? targets.classes[value] : +value.toPrecision(4)}`,
    `${size.toLocaleString("en")} node${size > 1 ? "s" : ""}`,
    `outlier\u00a0score\u00a0${data.outliers[tree].toFixed(2)}`,
  ].filter(Boolean).join(" · ");
}

function paint() {
  const { values, classes } = colourings[one("#colour").value];
  const size = Math.max(2.5, Math.min(12, 30 / names.length ** 0.22));
  // Steps in a scale are far quicker for Plotly than a colour for each point.
  const steps = classes?.flatMap((_, code) =>
    [code, code + 1].map((end) => [end / classes.length, colourOf(code)]));
  const scale = classes && classes.length <= MOST_IN_LEGEND
    ? { color: values, colorscale: steps, cmin: -0.5, cmax: classes.length - 0.5 }
    : classes
      ? { color: values.map(colourOf) }
      : { color: values, colorscale: "Viridis", colorbar: { thickness: 10, len: 0.6, outlinewidth: 0 } };
  const points = {
    type, x: xs, y: ys, mode: "markers", hoverinfo: "none",
    marker: { size, opacity: 0.85, line: { width: 0 }, ...scale },
    selectedpoints: lit && [...names.keys()].filter(lit.holds),
    selected: { marker: { size: size + 2 } }, unselected: { marker: { color: "#d9dce1", opacity: 0.4 } },
  };
  const axis = { visible: false };
  const layout = {
    xaxis: axis, yaxis: { ...axis }, margin: { l: 8, r: 8, t: 8, b: 8 }, dragmode: "pan",
    hovermode: "closest", uirevision: 1, shapes: rings(),
    annotations: values === clusters && classes.length > 1 ? captions() : [],
  };
  const options = { scrollZoom: true, responsive: true, displaylogo: false, displayModeBar: true,
    modeBarButtons: [["zoomIn2d", "zoomOut2d", "autoScale2d"]] };
  return Plotly.react(map, [points], layout, options);
}

/** The largest clusters' numbers, each at its most typical tree. */
function captions() {
  return data.typical.slice(0, MOST_CAPTIONS).map((tree, cluster) => ({
    x: xs[tree], y: ys[tree], text: `${cluster}`, showarrow: false, yshift: 15, borderpad: 0,
    font: { size: 11, color: "#1d2430" }, bgcolor: "rgba(255, 255, 255, 0.7)",
  }));
}

function rings() {
  return [[data.nearest[chosen], 6, 1], [chosen, 9, 2]].map(([tree, radius, width]) => ({
    type: "circle", xsizemode: "pixel", ysizemode: "pixel", xanchor: xs[tree], yanchor: ys[tree],
    x0: -radius, x1: radius, y0: -radius, y1: radius, line: { color: "#1d2430", width },
  }));
}

/** Let some trees stand out on the map; the same again shows all. */
function light(name, holds) {
  lit = holds && lit?.name !== name ? { name, holds } : null;
  paint();
}

function recolour() {
  const { values, classes = [] } = colourings[one("#colour").value];
  one("#legend").replaceChildren(...classes.slice(0, MOST_IN_LEGEND).map((name, code) => {
    const button = document.createElement("button"), dot = document.createElement("i");
    dot.style.background = colourOf(code);
    button.append(dot, shortened(name, MOST_LETTERS));
    button.onclick = () => light(button, (tree) => values[tree] === code);
    return button;
  }));
  return paint();
}

function choose(tree) {
  chosen = tree;
  const pair = [tree, data.nearest[tree]], trees = pair.map((each) => unpack(data.trees, each));
  all(".pair section").forEach((section, side) => {
    const [title, facts, box] = section.children;
    title.textContent = names[pair[side]];
    facts.textContent = about(pair[side]);
    markDifferences(trees[side], trees[1 - side]);
    draw(box, trees[side], box.clientWidth);
  });
  one("#similarity b").textContent = data.similarity[tree].toFixed(2);
  one("#neighbour").hidden = one("#similarity").hidden = pair[0] === pair[1];
  if (map.layout) Plotly.relayout(map, { shapes: rings() });
}

for (const button of all("[data-cluster]")) {
  button.firstChild.style.background = colourOf(+button.dataset.cluster);
}
for (const box of all("[data-subtree]")) {
  draw(box, unpack(data.subtrees, +box.dataset.subtree), one(".card").clientWidth - 26);
}
document.addEventListener("click", ({ target }) => {
  const button = target.closest("button"), { tree, cluster, copies } = button?.dataset ?? {};
  if (tree) choose(+tree);
  if (cluster || copies) {
    const members = new Set(data.copies[copies]);
    choose(cluster ? data.typical[cluster] : data.copies[copies][0]);
    light(button, (each) => (cluster ? clusters[each] === +cluster : members.has(each)));
    map.scrollIntoView({ behavior: "smooth", block: "center" });
  }
});
one("#find").addEventListener("input", ({ target }) => {
  const text = target.value.trim().toLowerCase();
  const holds = (tree) => names[tree].toLowerCase().includes(text);
  const exact = names.findIndex((name) => name.toLowerCase() === text);
  const first = exact >= 0 ? exact : names.findIndex((_, tree) => holds(tree));
  if (text && first >= 0) choose(first);
  light(Symbol(), text && holds);
});
one("#colour").append(...Object.keys(colourings).map((name) => new Option(name)));
if (data.typical.length === 1 && targets) one("#colour").value = "target";
one("#colour").addEventListener("change", recolour);

choose(chosen);
await recolour();
map.on("plotly_click", ({ points }) => choose(points[0].pointIndex));
map.on("plotly_unhover", () => (tip.hidden = true));
map.on("plotly_hover", ({ points: [{ pointIndex }], event }) => {
  tip.textContent = `${names[pointIndex]}\n${about(pointIndex)}`;
  Object.assign(tip.style, { left: `${event.clientX + 14}px`, top: `${event.clientY + 14}px` });
  tip.hidden = false;
});
document.body.dataset.ready = true;
