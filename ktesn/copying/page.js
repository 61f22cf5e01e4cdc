// Shows the chosen pair's sources. Their text only ever goes into text nodes.

const STARTER = -1, N_COLOURS = 7; // the palette's other colours are too like the starter's grey
const UNSHOWABLE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const sides = [...all(".pair section")];

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function ofFragment(made, fragment) {
  made.dataset.fragment = fragment;
  made.style.setProperty("--colour", PALETTE[fragment % N_COLOURS]);
  return made;
}

/** Control characters could make a line read otherwise than it runs. */
const spelt = (text) =>
  text.replace(UNSHOWABLE, (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`);

function listing({ tree, marks }) {
  const { name, text, firstLine, isCut } = data.listings[tree];
  const letters = Array.from(text); // the marks count code points
  const box = element("article", "", element("h3", "", element("bdi", "", name)));
  let line, lineNumber = firstLine, done = 0;

  function startLine() {
    line = box.appendChild(element("div", "line"));
    line.dataset.line = lineNumber++;
  }

  function write(end, wrap) {
    letters.slice(done, end).join("").split("\n").forEach((piece, index) => {
      if (index) startLine();
      piece = spelt(piece.replace(/\r$/, ""));
      if (piece) line.append(wrap(piece));
    });
    done = end;
  }

  startLine();
  for (const [start, end, fragment] of marks) {
    write(start, (piece) => piece);
    write(end, (piece) => fragment === STARTER
      ? element("span", "starter", piece)
      : ofFragment(element("mark", "", piece), fragment));
  }
  write(letters.length, (piece) => piece);
  if (isCut) box.append(element("p", "faint", "The rest is too long to show."));
  return box;
}

/** Scroll to a fragment on each side, but for one that was clicked, with which the other aligns. */
function chooseFragment(fragment, clicked) {
  for (const each of all("[data-fragment]")) {
    each.classList.toggle("chosen", each.dataset.fragment === fragment);
  }
  const height = (side) => side.querySelector(".chosen")?.offsetTop ?? side.scrollTop;
  const top = clicked ? Math.max(height(clicked) - clicked.scrollTop, 40) : 70;
  for (const side of sides) {
    if (side !== clicked) side.scrollTop = height(side) - top;
  }
}

function choosePair(button) {
  const pair = data.pairs[button.dataset.pair];
  for (const each of all("[data-pair]")) each.ariaCurrent = each === button;
  sides.forEach((side, index) => {
    side.replaceChildren(...pair[index].map(listing));
    side.scrollTop = 0;
  });
  const lengths = new Map();
  for (const [start, end, fragment] of pair[0].flatMap(({ marks }) => marks)) {
    if (fragment !== STARTER) lengths.set(fragment, (lengths.get(fragment) ?? 0) + end - start);
  }
  const fragments = [...lengths.keys()];
  const count = `${fragments.length} shared fragment${fragments.length === 1 ? "" : "s"}`;
  one("#about").textContent = `Score ${button.firstChild.textContent}, with ${count}`;
  one("#fragments").replaceChildren(
    ...fragments.map((fragment, index) => ofFragment(element("button", "", index + 1), fragment)));
  const [longest] = fragments.sort((a, b) => lengths.get(b) - lengths.get(a));
  if (lengths.size) chooseFragment(`${longest}`);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-pair]"), { fragment } = target.dataset;
  if (button) choosePair(button);
  if (fragment) chooseFragment(fragment, target.closest("section"));
});
one("#find").addEventListener("input", ({ target }) => {
  const text = target.value.trim().toLowerCase();
  for (const button of all("[data-pair]")) {
    const names = [...button.querySelectorAll("bdi")].map((name) => name.textContent.toLowerCase());
    button.parentElement.hidden = !names.some((name) => name.includes(text));
  }
});

choosePair(one("[data-pair]"));
document.body.dataset.ready = true;
