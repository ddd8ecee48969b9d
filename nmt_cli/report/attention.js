// Draws one attention map large, and every head of every layer small.

const element = id => document.getElementById(id);
const runs = JSON.parse(element("weights").textContent);
const [runMenu, kindMenu, map, heads] = ["run", "kind", "map", "heads"].map(element);

// The history keeps the choice for Back and reload. It starts at the last layer's mean.
const MEAN = "mean";
const choice = { run: 0, kind: "cross", layer: Infinity, head: MEAN, ...history.state };

function add(parent, tag, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

// Returns for each layer a map from each head's number, and from MEAN, to its weights.
function unpack({ layers, heads, rows, columns, weights }) {
  const all = Float32Array.from(atob(weights), byte => byte.charCodeAt(0) / 255);
  const size = rows.length * columns.length;
  return Array.from({ length: layers }, (_, layer) => {
    const byHead = new Map();
    const mean = new Float32Array(size);
    for (let head = 0; head < heads; head++) {
      const start = (layer * heads + head) * size;
      byHead.set(head, all.subarray(start, start + size));
      byHead.get(head).forEach((weight, cell) => (mean[cell] += weight / heads));
    }
    return byHead.set(MEAN, mean);
  });
}

function drawLarge({ rows, columns }, weights) {
  map.replaceChildren();
  map.style.setProperty("--pieces", Math.max(rows.length, columns.length));
  const top = add(map, "tr");
  for (const text of ["", ...columns]) add(add(top, "th"), "span", text);
  rows.forEach((piece, row) => {
    const line = add(map, "tr");
    add(line, "th", piece);
    columns.forEach((other, column) => {
      const cell = add(line, "td");
      const weight = weights[row * columns.length + column];
      cell.style.setProperty("--weight", weight);
      cell.title = `${piece} → ${other}: ${weight.toFixed(2)}`;
    });
  });
}

function drawSmall(canvas, { rows, columns }, weights) {
  Object.assign(canvas, { width: columns.length, height: rows.length });
  const pen = canvas.getContext("2d");
  pen.fillStyle = `rgb(${getComputedStyle(map).getPropertyValue("--heat")})`;
  weights.forEach((weight, cell) => {
    pen.globalAlpha = weight;
    pen.fillRect(cell % columns.length, Math.floor(cell / columns.length), 1, 1);
  });
}

function remember(changes) {
  history.replaceState(Object.assign(choice, changes), "");
}

function show() {
  const { madeBy, kinds } = runs[choice.run];
  const attention = kinds[choice.kind];
  // A smaller model shows the nearest that it has, and the choice stays for the next model.
  const shownLayer = Math.min(choice.layer, attention.layers - 1);
  const shownHead = choice.head < attention.heads ? choice.head : MEAN;
  element("made-by").textContent = `Made by ${madeBy}.`;
  heads.replaceChildren();
  unpack(attention).forEach((byHead, layer) => {
    add(heads, "span", `layer ${layer + 1}`);
    const line = add(heads, "div");
    for (const [head, weights] of byHead) {
      const title = head === MEAN ? MEAN : `head ${head + 1}`;
      const name = `layer ${layer + 1}, ${title}`;
      const button = add(line, "button");
      button.setAttribute("aria-label", name);
      drawSmall(add(button, "canvas"), attention, weights);
      add(button, "span", title);
      const enlarge = () => {
        for (const each of heads.querySelectorAll("button")) each.setAttribute("aria-pressed", each === button);
        element("chosen").textContent = name;
        drawLarge(attention, weights);
      };
      button.onclick = () => {
        remember({ layer, head });
        enlarge();
      };
      if (layer === shownLayer && head === shownHead) enlarge();
    }
  });
}

if (choice.run >= runs.length) choice.run = 0; // The report was written anew, with fewer runs.
runMenu.selectedIndex = choice.run;
kindMenu.value = choice.kind;
runMenu.onchange = kindMenu.onchange = () => {
  remember({ run: runMenu.selectedIndex, kind: kindMenu.value });
  show();
};
matchMedia("(prefers-color-scheme: dark)").onchange = show;
show();
